-- Wakes many primaries, a bounded number at a time, so that no script holds Redis for long.
-- A sweep is {index, prefix, cause} and wakes the members of that index that start with the prefix. Optional fields:
--   controller: the members are keys of its primaries. Otherwise each ends in a pair of controller and key.
--   source: skip the controllers that have switched that source off
--   only_missing: skip the primaries that are in the cache
--   except: skip the members of this other index
--   after: how far it has got      again: start over at the end
-- A cause's `unwatched` is the namespace of its change, if some controller does not watch that. Those are skipped.
local keys = require('keys')
local namespaces = require('namespaces')
local objects = require('objects')
local queue = require('queue')
local specs = require('specs')
local states = require('states')
local subscriptions = require('subscriptions')
local util = require('util')

local M = {}

local STEP = 200

-- Whether this script has woken so many that it should leave the rest of its work to its next call.
function M.is_spent(db)
  return (db.swept or 0) >= STEP
end

-- `members` are the next ones. Returns whether the sweep has reached its end.
local function advance(db, sweep, members, change_id)
  for _, member in ipairs(members) do
    local controller, key = sweep.controller, member
    if not controller then controller, key = string.match(member, '%z(%Z*)%z(%Z*)$') end
    local spec = specs.serving(db, controller, key)
    if spec and (not sweep.source or specs.enabled_ref(db, spec, sweep.source))
        and namespaces.has(db, spec, sweep.cause.unwatched or '')
        and not (sweep.except and redis.call('ZSCORE', sweep.except, key))
        and not (sweep.only_missing and objects.primary_head(db, spec, key)) then
      queue.wake(db, spec, key, sweep.cause, change_id)
    end
  end
  sweep.after, db.swept = members[#members], (db.swept or 0) + #members + 1
  return #members < STEP
end

-- Sweeps with the same id can be merged.
local function id_of(sweep)
  local cause = sweep.cause
  local purpose = sweep.only_missing and 'missing' or cause.urgent and 'urgent' or cause.retime and 'retime' or ''
  local filters = (sweep.controller or '') .. '\0' .. (sweep.except or '') .. '\0' .. (cause.unwatched or '')
  return table.concat({sweep.index, sweep.prefix, filters, purpose}, '\0')
end

-- Wakes the first few at once, if the script can still afford it. The rest is stored in the same step, so no wake-up
-- can be lost (G4).
function M.start(db, sweep, change_id)
  local members = util.range(sweep.index, sweep.prefix, nil, STEP)
  if #members == 0 then return end
  local is_affordable = (db.swept or 0) < 2 * STEP
  if is_affordable and #members < STEP then return advance(db, sweep, members, change_id) end
  local id = id_of(sweep)
  local under_way = redis.call('HGET', keys.sweeps(db), id)
  if under_way then
    -- Starting over now would never reach the last members while changes keep coming.
    sweep.after = cjson.decode(under_way).after
    sweep.again, db.swept = sweep.after and true, (db.swept or 0) + 2
  elseif is_affordable then
    advance(db, sweep, members, change_id)
  end
  db.wakes = db.wakes + 1
  redis.call('HSET', keys.sweeps(db), id, cjson.encode(sweep))
end

-- Takes one step of a stored sweep. Returns whether there was one.
local function advance_one(db)
  local id = redis.call('HRANDFIELD', keys.sweeps(db))
  if not id then return false end
  local sweep = cjson.decode(redis.call('HGET', keys.sweeps(db), id))
  local finished = advance(db, sweep, util.range(sweep.index, sweep.prefix, sweep.after, STEP))
  if finished and not sweep.again then
    redis.call('HDEL', keys.sweeps(db), id)
  else
    if finished then sweep.after, sweep.again = nil, nil end
    redis.call('HSET', keys.sweeps(db), id, cjson.encode(sweep))
  end
  return true
end

-- Returns whether more may be left.
function M.advance_stored(db)
  while not M.is_spent(db) do
    if not advance_one(db) then return false end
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

function M.wake_all(db, spec, cause, except)
  cause.background = true
  M.start(db, {
    index = keys.cached(db, spec.primary), prefix = '', controller = spec.name, cause = cause, except = except,
  })
  -- Waking a record whose primary is no longer in the cache deletes it.
  for _, state in ipairs(states.all()) do
    M.start(db, {
      index = keys.by_state(db, spec.name, state), prefix = '', controller = spec.name,
      only_missing = true, cause = {background = true},
    })
  end
end

return M
