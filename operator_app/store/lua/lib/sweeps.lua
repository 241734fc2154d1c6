-- Wakes many primaries, a bounded number at a time, so that no script holds Redis for long.
-- A sweep is {index, prefix, cause} and wakes the members of that index that start with the prefix. Optional fields:
--   controller: the members are keys of its primaries. Otherwise each ends in a pair of controller and key.
--   source: skip the controllers that have switched that source off
--   only_missing: skip the primaries that are in the cache
--   after: how far it has got      again: start over at the end
local keys = require('keys')
local objects = require('objects')
local queue = require('queue')
local specs = require('specs')
local states = require('states')
local subscriptions = require('subscriptions')
local util = require('util')

local M = {}

local STEP = 200

-- Returns whether the sweep has reached its end.
local function advance(db, sweep, change_id)
  local members = util.range(sweep.index, sweep.prefix, sweep.after, STEP)
  for _, member in ipairs(members) do
    local controller, key = sweep.controller, member
    if not controller then controller, key = string.match(member, '%z(%Z*)%z(%Z*)$') end
    local spec = specs.get(db, controller)
    if spec and (not sweep.source or specs.enabled_ref(db, spec, sweep.source))
        and not (sweep.only_missing and objects.primary_head(db, spec, key)) then
      queue.wake(db, spec, key, sweep.cause, change_id)
    end
  end
  sweep.after = members[#members]
  return #members < STEP
end

-- Wakes the first few at once. The rest is stored in the same step, so no wake-up can be lost (G4).
function M.start(db, sweep, change_id)
  if advance(db, sweep, change_id) then return end
  local id = table.concat({sweep.index, sweep.prefix, sweep.controller or ''}, '\0')
  local under_way = redis.call('HGET', keys.sweeps(db), id)
  if under_way then
    -- Starting over now would never reach the last members while changes keep coming.
    sweep.after, sweep.again = cjson.decode(under_way).after, true
  end
  redis.call('HSET', keys.sweeps(db), id, cjson.encode(sweep))
end

-- Takes one step of a stored sweep. Returns whether there was one.
function M.advance_one(db)
  local id = redis.call('HRANDFIELD', keys.sweeps(db))
  if not id then return false end
  local sweep = cjson.decode(redis.call('HGET', keys.sweeps(db), id))
  local finished = advance(db, sweep)
  if finished and not sweep.again then
    redis.call('HDEL', keys.sweeps(db), id)
  else
    if finished then sweep.after, sweep.again = nil, nil end
    redis.call('HSET', keys.sweeps(db), id, cjson.encode(sweep))
  end
  return true
end

function M.wake_subscribers(db, id, target, cause, change_id)
  local index = subscriptions.index(db, id, target)
  M.start(db, {index = index, prefix = util.pair(target, ''), source = id, cause = cause}, change_id)
end

-- Wakes those that wait for a source's discovery and, unless `only_discovered`, those that wait for its sync.
function M.wake_parked(db, id, only_discovered)
  for _, awaited in ipairs(only_discovered and {'discovery'} or {'discovery', 'sync'}) do
    local cause = {what = 'source synced', source = id}
    M.start(db, {index = keys.parked(db, id), prefix = util.pair(awaited, ''), cause = cause})
  end
end

function M.wake_all(db, spec, cause)
  cause.background = true
  M.start(db, {index = keys.cached(db, spec.primary), prefix = '', controller = spec.name, cause = cause})
  -- Waking a record whose primary is no longer in the cache deletes it.
  for _, state in ipairs(states.all()) do
    M.start(db, {
      index = keys.by_state(db, spec.name, state), prefix = '', controller = spec.name,
      only_missing = true, cause = {background = true},
    })
  end
end

return M
