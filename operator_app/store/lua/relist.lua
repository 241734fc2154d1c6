-- Replaces one scope of a cache from a list, in bounded steps, waking on every difference (G4).
-- The scope's flag is down from the first step to the last, so no run sees half of it (G1).
-- args: source, token, scope, step, and by step:
--   begin: before the list is requested
--   page:  version (the list's); ARGV: a key, a head and a body per object
--   prune: version, after; drops what the list did not show, and returns where to go on, or nothing at the end
--- uses epoch cache
if not holds_source() then return fenced() end
local sid, scope = args.source, args.scope
local listed, written, tombstones = listed_key(sid, scope), written_key(sid, scope), tombstones_key(sid, scope)
local prefix = scope == '' and '' or scope .. '/'
local PRUNE_STEP = 300

-- A list may lower a version, as after a restore of etcd, but not that of a write made since it began.
local function is_ahead(key, head)
  return call('SISMEMBER', written, key) == 1 and newer(head[RV], args.version)
end

if args.step == 'begin' then
  call('UNLINK', listed, written, tombstones)
  set_source(sid, 'listing:' .. scope, '0')
  set_source(sid, 'watermark:' .. scope, false)
  if source(sid)['state:' .. scope] ~= 'failing' then set_source(sid, 'state:' .. scope, 'syncing') end
  return
end

set_source(sid, 'listing:' .. scope, args.version)
set_source(sid, 'contact', now)

if args.step == 'page' then
  local any_tombstones = call('EXISTS', tombstones) == 1
  for i = 2, #ARGV, 3 do
    local key, head_text, body = ARGV[i], ARGV[i + 1], ARGV[i + 2]
    local old, new = head_of(sid, key), cjson.decode(head_text)
    call('SADD', listed, key)
    if not (any_tombstones and is_buried(tombstone_of(sid, scope, key), new)) and not (old and is_ahead(key, old)) then
      -- A CRD's new defaults appear at the same version, so the bodies have the last word.
      if not old or old[RV] ~= new[RV] or call('HGET', P .. 'bodies:' .. sid, key) ~= body then
        call('HDEL', tombstones, key)
        put(sid, key, old, new, head_text, body, nil, not old or nil)
      end
    end
  end
  return
end

local keys = range(P .. 'keys:' .. sid, prefix, args.after, PRUNE_STEP)
for _, key in ipairs(keys) do
  if call('SISMEMBER', listed, key) == 0 then
    local old = head_of(sid, key)
    if not is_ahead(key, old) then remove(sid, key, old) end
  end
end
if #keys == PRUNE_STEP then return keys[#keys] end

for key, text in pairs(hash(tombstones)) do
  -- No event will come for an object that was gone before the list.
  if call('SISMEMBER', listed, key) == 0 and not newer(cjson.decode(text)[RV], args.version) then
    call('HDEL', tombstones, key)
  end
end
call('UNLINK', listed, written)
set_source(sid, 'listing:' .. scope, false)
set_source(sid, 'watermark:' .. scope, args.version ~= '0' and args.version)

-- What a schema dropped from a status is tried again once the CRD has changed, or may have for all we can see.
local definition, dropped_by = source(sid).definition, source(sid).dropped_by
if source(sid).dropped and not (definition and definition == dropped_by) then
  set_source(sid, 'dropped', false)
  set_source(sid, 'schema', now)
  for _, plan in ipairs(definition and dropped_by and all_plans() or {}) do
    if plan.primary == sid and plan.status then wake_all(plan, {what = 'definition changed', source = sid}) end
  end
end
count('relists', sid)
