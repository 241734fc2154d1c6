-- The holder of a source says how it stands, and whoever waits for that is woken.
-- args: source, token, and any of:
--   resource: what discovery found, as JSON, or '' for not served; with it, namespaced
--   state, error: of `scope`, or of the whole source when there is no scope
--   fields: other fields to set    strays: {controller, key} of finalized primaries outside the selector
-- A scope is syncing, synced or failing. A source is syncing, failing, absent, idle, or active: up to its scopes.
-- Returns the source's fields. The state 'idle' drops the cache, and is refused while the source is wanted.
--- uses epoch wake release
if not holds_source() then return fenced() end
local sid = args.source

if args.resource then
  local before = source(sid).resource
  set_source(sid, 'resource', args.resource)
  set_source(sid, 'namespaced', args.namespaced and '1')
  if before and (before == '') ~= (args.resource == '') then
    wake_subscribers('askers:' .. sid, '', sid, {what = args.resource == '' and 'no longer served' or 'now served', source = sid})
  end
end

for field, value in pairs(args.fields or {}) do set_source(sid, field, value) end

for _, stray in ipairs(args.strays or {}) do
  local plan = plan_of(stray[1])
  if plan and plan.primary == sid and not head_of(sid, stray[2]) then
    wake(plan, stray[2], {what = 'left the selector', left = true})
  end
end

if args.state and not (args.state == 'idle' and is_wanted(sid)) then
  local suffix = args.scope and ':' .. args.scope or ''
  local changed = source(sid)['state' .. suffix] ~= args.state
  if args.state == 'idle' then drop_cache(sid) end
  set_source(sid, 'state' .. suffix, args.state)
  set_source(sid, 'error' .. suffix, args.error)
  if args.state ~= 'failing' then set_source(sid, 'contact', now) end
  if changed and args.state ~= 'syncing' and args.state ~= 'failing' then
    wake_parked(sid, args.state == 'active' or args.state == 'idle')
    open_gates()
  end
end
return cjson.encode(source(sid))
