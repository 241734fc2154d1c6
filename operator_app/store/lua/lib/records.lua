-- One record per primary (records.py declares its fields). The indexes of records are kept in step here.
local database = require('database')
local holds = require('holds')
local keys = require('keys')
local specs = require('specs')
local subscriptions = require('subscriptions')
local util = require('util')

local M = {}

local MAX_HISTORY = 20

function M.load(db, controller, key)
  local packed = redis.call('HGET', keys.records(db, controller), key)
  return packed and cmsgpack.unpack(packed)
end

-- With no `state`, it keeps the one that it has.
function M.save(db, controller, key, record, state)
  if state and state ~= record.state then
    if record.state then redis.call('ZREM', keys.by_state(db, controller, record.state), key) end
    redis.call('ZADD', keys.by_state(db, controller, state), 0, key)
    record.state = state
  end
  redis.call('HSET', keys.records(db, controller), key, cmsgpack.pack(record))
end

function M.unschedule(db, controller, key, record)
  if record.queue then
    redis.call('ZREM', keys.queue(db, record.lane or controller, record.scope, record.queue), key)
  end
  if record.due_at then redis.call('ZREM', keys.timers(db, controller), key) end
  record.queue, record.lane, record.scope, record.due_at, record.timer = nil, nil, nil, nil, nil
end

function M.set_timer(db, controller, key, record, due_at, reason)
  M.unschedule(db, controller, key, record)
  record.due_at, record.timer = math.ceil(due_at), reason
  redis.call('ZADD', keys.timers(db, controller), record.due_at, key)
end

-- `entry` is a HistoryEntry as JSON.
function M.add_history(db, controller, key, entry)
  local history = keys.history(db, controller, key)
  if redis.call('LPUSH', history, entry) > MAX_HISTORY then redis.call('LTRIM', history, 0, MAX_HISTORY - 1) end
end

function M.unpark(db, controller, key, record)
  if record.parked_on then
    local primary = util.pair(controller, key)
    redis.call('ZREM', keys.parked(db, record.parked_on), util.pair('sync', primary), util.pair('discovery', primary))
  end
  record.parked_on = nil
end

-- The primary waits for a source's 'sync' or 'discovery'.
function M.park(db, controller, key, record, id, awaited)
  M.unpark(db, controller, key, record)
  record.parked_on = id
  redis.call('ZADD', keys.parked(db, id), 0, util.pair(awaited, util.pair(controller, key)))
  M.save(db, controller, key, record)
end

function M.last_ended(db, controller)
  return tonumber(redis.call('HGET', keys.last_ended(db), controller))
end

function M.delete(db, controller, key, record)
  M.unschedule(db, controller, key, record)
  M.unpark(db, controller, key, record)
  subscriptions.keep_only(db, controller, key, {})
  holds.forget(db, controller, key)
  if record.state then redis.call('ZREM', keys.by_state(db, controller, record.state), key) end
  if record.fight_until then redis.call('ZREM', keys.fights(db, controller), key) end
  redis.call('HDEL', keys.records(db, controller), key)
  redis.call('DEL', keys.history(db, controller, key))
  -- A new object of the same name must not act on data that was polled before this one's last run (G2).
  if record.ended_at and record.ended_at > (M.last_ended(db, controller) or 0) then
    redis.call('HSET', keys.last_ended(db), controller, record.ended_at)
  end
end

-- run: {controller, key, token}. Returns its record, or nil once it has lost its lease (G3).
function M.leased(db, run)
  local record = M.load(db, run.controller, run.key)
  if not record or record.token ~= run.token then return nil end
  local expiry = tonumber(redis.call('ZSCORE', keys.leases(db), util.pair(run.controller, run.key)))
  return expiry and expiry > db.now and record or nil
end

-- Returns the run's spec and record, or ends the script.
function M.require_lease(db, run)
  local record = M.leased(db, run)
  local spec = specs.of_run(db, run.controller, record)
  if not (spec and record) then database.fence() end
  return spec, record
end

function M.extend_lease(db, controller, key, milliseconds)
  redis.call('ZADD', keys.leases(db), db.now + milliseconds, util.pair(controller, key))
end

return M
