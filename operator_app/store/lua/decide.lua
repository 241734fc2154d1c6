-- Puts what people decided or pushed in SQL into force (G8, G9).
-- args:
--   epoch, database, from: the state and the SQL version that the caller saw in Redis      to: the new version
--   values: {source, key, value or false} for each inbound value that changed
--   in the last step only: off, write_holds and paused (every pair), limits and rollouts (by controller),
--   namespaces: {controller, namespace, enabled} of each switch, and for a new epoch
--   remembered: {controller, namespace, level}, and delay: for how many milliseconds from its start it runs nothing
-- Returns 1, or 0 when another process got there first.
local database = require('database')
local keys = require('keys')
local members = require('members')
local namespace_changes = require('namespace_changes')
local queue = require('queue')
local specs = require('specs')
local sweeps = require('sweeps')
local traffic = require('traffic')
local util = require('util')
local values = require('values')

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
local meta = util.hash(keys.meta(db))
if db.epoch ~= args.epoch or (meta.version or '') ~= args.from or meta.database ~= args.database then return 0 end
redis.call('HSET', keys.meta(db), 'version', args.to)
for _, pushed in ipairs(args.values) do values.set(db, pushed[1], pushed[2], pushed[3]) end
traffic.save(db)
if not args.off then return 1 end

-- Returns the fields that were added, changed or removed, each with its new value or false.
local function replace(key, wanted)
  local stored, changes = util.hash(key), {}
  for field in pairs(stored) do
    if not wanted[field] then
      redis.call('HDEL', key, field)
      changes[field] = false
    end
  end
  for field, value in pairs(wanted) do
    if stored[field] ~= value then
      redis.call('HSET', key, field, value)
      changes[field] = value
    end
  end
  return changes
end

local function as_fields(list)
  local fields = {}
  for _, names in ipairs(list) do fields[util.pair(names[1], names[2])] = '1' end
  return fields
end

local switched = replace(keys.off(db), as_fields(args.off))
db.off = nil -- It may have been read before the change.
for field, off in pairs(switched) do
  local controller, name = util.split(field)
  for _, spec in ipairs(specs.both(db, controller)) do
    for _, ref in ipairs(spec.sources) do
      if ref.name == name and off then
        sweeps.wake_parked(db, ref.id)
      elseif ref.name == name then
        sweeps.wake_all(db, spec, {what = 'switched on', source = ref.id})
      end
    end
  end
end

for field, held in pairs(replace(keys.write_holds(db), as_fields(args.write_holds))) do
  local controller, name = util.split(field)
  for _, spec in ipairs(held and {} or specs.both(db, controller)) do
    for _, ref in ipairs(spec.sources) do
      if ref.name == name then sweeps.wake_all(db, spec, {what = 'writes allowed', source = ref.id}) end
    end
  end
end

for field, paused in pairs(replace(keys.paused(db), as_fields(args.paused))) do
  local controller, key = util.split(field)
  local spec = specs.get(db, controller)
  if spec then queue.wake(db, spec, key, {what = not paused and 'resumed' or nil}) end
end

for controller in pairs(replace(keys.limits(db), args.limits)) do
  local throttled = keys.by_state(db, controller, 'throttled')
  sweeps.start(db, {index = throttled, prefix = '', controller = controller, cause = {retime = true}})
end

local progressed = replace(keys.rollouts(db), args.rollouts)
for controller, text in pairs(progressed) do
  local progress = text and cjson.decode(text)
  -- Any other change of the stable revision happens in Redis first, and SQL follows.
  if progress and (not db.opens_at or progress.state == 'done') then
    redis.call('HSET', keys.stable(db), controller, progress.stable)
  end
end

local positions, has_off = {}, false
for _, switch in ipairs(args.namespaces) do
  positions[util.pair(switch[1], switch[2])], has_off = switch[3] and 'on' or 'off', has_off or not switch[3]
end
db.has_namespaces_off = has_off
redis.call('HSET', keys.meta(db), 'has_namespaces_off', has_off and 1 or 0)
local rescoped = {}
for field in pairs(replace(keys.namespace_switches(db), positions)) do rescoped[util.split(field)] = true end
for controller in pairs(rescoped) do namespace_changes.update(db, controller) end
-- Once runs may start, Redis is ahead of SQL.
for _, row in ipairs(not db.opens_at and args.remembered or {}) do
  redis.call('ZADD', keys.remembered(db, row[1]), row[3], row[2])
end

local is_first = redis.call('HSETNX', keys.meta(db), 'opens_at', meta.began + args.delay) == 1
db.opens_at = db.opens_at or meta.began + args.delay
if is_first or next(progressed) then members.elect(db) end
queue.notify_all(db)
return 1
