-- The holder of a source says how it stands, and whoever waits for that is woken.
-- args: source, token, serial, and any of:
--   state, error: of `scope`, or of the whole source when there is no scope (sources.py lists the states)
--   forbidden: that error is a 403
--   resource: what discovery found, as JSON, or '' when the kind is not served
--   fields: other fields of the source to set, or with false to remove
--   strays: {controller, key} of each primary that has our finalizer but is outside the selector
-- Returns the fields of the source and of `scope`, as JSON.
-- The state 'idle' drops the cache, and is ignored while the source is wanted.
local database = require('database')
local keys = require('keys')
local objects = require('objects')
local queue = require('queue')
local scopes = require('scopes')
local sources = require('sources')
local specs = require('specs')
local sweeps = require('sweeps')
local targets = require('targets')

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
sources.require_holder(db, args)
local id, scope, state = args.source, args.scope, args.state

if args.resource then
  local before = sources.get(db, id).resource
  sources.set(db, id, 'resource', args.resource)
  if before and (before == '') ~= (args.resource == '') then
    local cause = {what = args.resource == '' and 'no longer served' or 'now served', source = id}
    sweeps.wake_subscribers(db, id, targets.SERVED, cause)
  end
end

-- A run whose write the old schema refused has subscribed to whether the kind is served.
local old_crd, new_crd = sources.get(db, id).crd, args.fields and args.fields.crd
if old_crd and new_crd and old_crd ~= new_crd then
  sweeps.wake_subscribers(db, id, targets.SERVED, {what = 'definition changed', source = id})
end

for field, value in pairs(args.fields or {}) do sources.set(db, id, field, value) end

for _, stray in ipairs(args.strays or {}) do
  local spec, key = specs.serving(db, stray[1], stray[2]), stray[2]
  if spec and spec.primary == id and not objects.head(db, id, key) then
    queue.wake(db, spec, key, {what = 'left the selector', left_selector = true})
  end
end

-- Such a scope starts to count once the source is active, and makes no report of its own then.
local function has_synced_scope()
  return redis.call('EXISTS', keys.synced(db, id)) == 1 or redis.call('EXISTS', keys.scopes(db, id)) == 0
end

if state and not (state == 'idle' and sources.is_wanted(db, id)) then
  local changed = sources.get_scoped(db, id, scope, 'state') ~= state
  local is_newly_forbidden = args.forbidden and not sources.get_scoped(db, id, scope, 'forbidden')
  if state == 'idle' then scopes.drop_cache(db, id) end
  sources.set_scoped(db, id, scope, 'state', state)
  sources.set_scoped(db, id, scope, 'error', args.error)
  if scope then sources.set_scoped(db, id, scope, 'forbidden', args.forbidden and '1') end
  if state ~= 'failing' then sources.set(db, id, 'contact', db.now) end
  -- A scope that is synced has shown all of its children.
  if state == 'synced' then redis.call('SADD', keys.probed(db, id), scope) end
  if is_newly_forbidden or (changed and state ~= 'syncing' and state ~= 'failing') then
    sweeps.wake_parked(db, id, state == 'idle' or state == 'active' and not has_synced_scope())
    queue.notify_all(db)
  end
end
return cjson.encode(sources.get(db, id))
