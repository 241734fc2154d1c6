-- One bounded step of the work that nobody waits for: expired leases, sweeps, and the records of retired controllers.
-- args: jitter, from 0 to 1. Returns 1 while more is left.
local database = require('database')
local keys = require('keys')
local outcomes = require('outcomes')
local records = require('records')
local specs = require('specs')
local sweeps = require('sweeps')
local util = require('util')

local MAX_LEASES, MAX_RECORDS = 50, 200

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])

local function end_crashed_run(spec, key, record, jitter)
  local message = 'the worker ' .. record.worker .. ' died or stopped answering during the run'
  records.add_history(db, spec.name, key, cjson.encode({
    at = record.started_at, ms = db.now - record.started_at, outcome = 'crashed', attempt = (record.failures or 0) + 1,
    message = message, causes = record.causes,
  }))
  database.count(db, 'runs', spec.name .. '|error')
  database.count(db, 'crashes', spec.name)
  outcomes.end_run(db, spec, key, record, {
    state = 'retrying', failed = true, crashed = true, timer = 'retry', message = message,
    after = math.min(1000 * 2 ^ (record.crashes or 0), 300000) * jitter,
  })
end

local function end_expired_leases()
  local expired = redis.call('ZRANGEBYSCORE', keys.leases(db), '-inf', db.now, 'LIMIT', 0, MAX_LEASES)
  for index, lease in ipairs(expired) do
    local controller, key = util.split(lease)
    local spec, record = specs.get(db, controller), records.load(db, controller, key)
    if spec and record and record.token then
      -- Runs that died together are retried at different times, so the one that kills its worker next dies alone.
      end_crashed_run(spec, key, record, 0.5 + (args.jitter + index * 0.618) % 1)
    else
      redis.call('ZREM', keys.leases(db), lease)
    end
  end
  return #expired == MAX_LEASES
end

local function delete_retired_records()
  local controller = redis.call('SRANDMEMBER', keys.retired(db))
  if not controller then return false end
  for _, key in ipairs(redis.call('HRANDFIELD', keys.records(db, controller), MAX_RECORDS)) do
    local record = records.load(db, controller, key)
    if record.token then redis.call('DEL', keys.pending(db, record.token)) end
    records.delete(db, controller, key, record)
  end
  if redis.call('EXISTS', keys.records(db, controller)) == 0 then
    redis.call('SREM', keys.retired(db), controller)
    redis.call('HDEL', keys.last_build(db), controller)
    for _, lane in ipairs(redis.call('ZRANGE', keys.lanes(db), 0, -1)) do
      if util.split(lane) == controller then redis.call('ZREM', keys.lanes(db), lane) end
    end
  end
  return true
end

local more_leases, more_sweeps, more_records = end_expired_leases(), sweeps.advance_one(db), delete_retired_records()
return (more_leases or more_sweeps or more_records) and 1 or 0
