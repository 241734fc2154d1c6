-- One bounded step of the work that nobody waits for: expired leases, sweeps, the records of retired controllers, the
-- held prunes of primaries that were deleted while Redis was lost, and the namespaces that have synced or left.
-- args: jitter, from 0 to 1. Returns 1 while more is left.
local database = require('database')
local holds = require('holds')
local keys = require('keys')
local leaving = require('leaving')
local namespace_changes = require('namespace_changes')
local namespaces = require('namespaces')
local objects = require('objects')
local outcomes = require('outcomes')
local records = require('records')
local sources = require('sources')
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
    state = 'retrying', failed = true, crashed = true, trouble = 'crash', timer = 'retry', message = message,
    after = math.min(1000 * 2 ^ (record.crashes or 0), 300000) * jitter,
  })
end

local function end_expired_leases()
  local expired = redis.call('ZRANGEBYSCORE', keys.leases(db), '-inf', db.now, 'LIMIT', 0, MAX_LEASES)
  for index, lease in ipairs(expired) do
    local controller, key = util.split(lease)
    local record = records.load(db, controller, key)
    local spec = specs.of_run(db, controller, record)
    if spec and record and record.token then
      -- Runs that died together are retried at different times, so the one that kills its worker next dies alone.
      end_crashed_run(spec, key, record, 0.5 + (args.jitter + index * 0.618) % 1)
    elseif record and record.token then
      outcomes.discard_run(db, controller, key, record)
    else
      redis.call('ZREM', keys.leases(db), lease)
    end
  end
  return #expired == MAX_LEASES
end

local function delete_retired_records()
  local controller = redis.call('SRANDMEMBER', keys.retired(db))
  if not controller then return false end
  local has_deleted = false
  for _, key in ipairs(redis.call('HRANDFIELD', keys.records(db, controller), MAX_RECORDS)) do
    local record = records.load(db, controller, key)
    -- A run keeps its record until it ends, or a controller that returns would start a second one beside it (G3).
    if not record.token then
      records.delete(db, controller, key, record)
      has_deleted = true
    end
  end
  if redis.call('EXISTS', keys.records(db, controller)) == 0 then
    redis.call('SREM', keys.retired(db), controller)
    redis.call('HDEL', keys.last_build(db), controller)
    for _, lane in ipairs(redis.call('ZRANGE', keys.lanes(db), 0, -1)) do
      if string.match(lane, '^[^+%z]*') == controller then redis.call('ZREM', keys.lanes(db), lane) end
    end
  end
  return has_deleted
end

local function is_gone(spec, key)
  if not namespaces.watches(db, spec, key) then return namespaces.are_known(db, spec) end
  return not objects.primary_head(db, spec, key) and sources.readiness(db, spec.primary, spec, util.namespace_of(key))
end

local function forget_missing_primaries()
  local checked = 0
  for _, spec in ipairs(db.opens_at and specs.all(db) or {}) do
    for _, key in ipairs(redis.call('SRANDMEMBER', keys.restored(db, spec.name), MAX_RECORDS)) do
      -- A record takes the holds along when it is deleted.
      local has_record = redis.call('HEXISTS', keys.records(db, spec.name), key) == 1
      if has_record or is_gone(specs.serving(db, spec.name, key), key) then
        if not has_record then holds.forget(db, spec.name, key) end
        checked = checked + redis.call('SREM', keys.restored(db, spec.name), key)
      end
    end
  end
  return checked > 0
end

for _, spec in ipairs(db.opens_at and specs.all(db) or {}) do
  if namespaces.is_limited(spec) then
    namespace_changes.note_synced(db, spec)
    leaving.forget_released(db, spec.name)
  end
end

local more_leases, more_sweeps = end_expired_leases(), sweeps.advance_stored(db)
local more_records = delete_retired_records()
return (forget_missing_primaries() or more_leases or more_sweeps or more_records) and 1 or 0
