-- Brings what people decided or pushed from SQL into force (G8, G9).
-- args: epoch, database, from (the version that Redis was seen to have), to, values ({source, key, value}), and in
--   the last step: off, paused, limits (each whole), hold (milliseconds to keep a new epoch's gates shut).
-- Returns 0 when another process got there first.
--- uses epoch values
local state = hash(META)
if epoch ~= args.epoch or (state.version or '') ~= args.from or state.database ~= args.database then return 0 end
call('HSET', META, 'version', args.to)
for _, pushed in ipairs(args.values) do set_value(pushed[1], pushed[2], pushed[3]) end
if not args.off then return 1 end

-- Returns the fields that were added, changed or removed, each with its new value or false.
local function replace(name, wanted)
  local stored, changes = hash(P .. name), {}
  for field in pairs(stored) do
    if not wanted[field] then
      call('HDEL', P .. name, field)
      changes[field] = false
    end
  end
  for field, value in pairs(wanted) do
    if stored[field] ~= value then
      call('HSET', P .. name, field, value)
      changes[field] = value
    end
  end
  return changes
end

local flipped = replace('off', args.off)
known_switches[''] = nil
for field, off in pairs(flipped) do
  local controller, name = string.match(field, '^(%Z*)%z(.*)$')
  local plan = plan_of(controller)
  for _, use in ipairs(plan and plan.sources or {}) do
    if use.name == name then
      if off then wake_parked(use.id) else wake_all(plan, {what = 'switched on', source = use.id}) end
    end
  end
end

for field, paused in pairs(replace('paused', args.paused)) do
  local controller, key = string.match(field, '^(%Z*)%z(.*)$')
  local plan = plan_of(controller)
  if plan then wake(plan, key, {what = not paused and 'resumed' or nil}) end
end

for controller in pairs(replace('limits', args.limits)) do
  start_sweep({index = 'state:' .. controller .. ':throttled', prefix = '', controller = controller, cause = {retime = true}})
end

call('HSETNX', META, 'opens_at', state.began + args.hold)
open_gates()
return 1
