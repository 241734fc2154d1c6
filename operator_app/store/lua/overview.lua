#!lua flags=no-writes
-- Describes all that does not grow with the number of objects, for people. No arguments.
-- Returns an Overview (see overview.py) as JSON.
local bucket = require('bucket')
local budget = require('budget')
local database = require('database')
local fights = require('fights')
local gate = require('gate')
local keys = require('keys')
local leaving = require('leaving')
local namespaces = require('namespaces')
local records = require('records')
local sources = require('sources')
local specs = require('specs')
local states = require('states')
local util = require('util')

local db = database.open(KEYS[1])
local lanes = redis.call('ZRANGE', keys.lanes(db), 0, -1)

local function describe_source(ref)
  local id = ref.id
  local failure = redis.call('HRANDFIELD', keys.fetch_failures(db, id), 1, 'WITHVALUES')[2]
  -- Requests are passed over, because their score is no time.
  local first_due = redis.call('ZRANGEBYSCORE', keys.fetch_due(db, id), '(0', db.now, 'WITHSCORES', 'LIMIT', 0, 1)[2]
  return {
    lag = first_due and (db.now - first_due) / 1000,
    fields = sources.get_whole(db, id), held = sources.is_held(db, id), wanted = sources.is_wanted(db, id),
    objects = redis.call('HLEN', keys.heads(db, id)) + redis.call('HLEN', keys.values(db, id)),
    fetch_error = failure and cjson.decode(failure).message,
    slow_fetch = redis.call('GET', keys.slow_fetch(db, id)) or nil,
  }
end

local function add_queues(entry, lane, scope)
  for _, name in ipairs({'leaving', 'live', 'background', 'retries'}) do
    local queue = keys.queue(db, lane, scope, name)
    local size, queued_at = redis.call('ZCARD', queue), util.lowest_score(queue)
    if size > 0 then
      entry.depth = entry.depth + size
      entry.oldest_queued_at = math.min(entry.oldest_queued_at or queued_at, queued_at)
      if not gate.admits(db, specs.of_lane(db, lane), scope, name) then entry.gated = entry.gated + size end
    end
  end
end

local function add_blockers(entry, spec)
  local unsynced, common = gate.unsynced_namespaces(db, spec), nil
  for _, scope in ipairs(entry.namespaces.watched) do
    if not unsynced[scope] then common = common or gate.blockers(db, spec, scope) end
    entry.blockers[scope] = unsynced[scope] and gate.blockers(db, spec, scope) or common
  end
end

-- `off` and `synced` are sets.
local function describe_controller(spec)
  local entry = {
    spec = spec.trial and spec.trial.text or redis.call('HGET', keys.specs(db), spec.name),
    rate_limit = bucket.limit(db, spec),
    counts = {}, off = {}, synced = {}, blockers = {}, gated = 0, depth = 0,
  }
  for _, state in ipairs(states.all()) do
    entry.counts[state] = redis.call('ZCARD', keys.by_state(db, spec.name, state))
  end
  for _, ref in ipairs(spec.sources) do
    entry.off[ref.name] = specs.is_off(db, spec, ref) or nil
    entry.synced[ref.id] = sources.readiness(db, ref.id, spec, '') == 'synced' or nil
  end
  entry.namespaces, entry.leaving = namespaces.describe(db, spec), leaving.all(db, spec.name)
  entry.blockers[''] = gate.blockers(db, spec, '')
  if entry.namespaces.watched then add_blockers(entry, spec) end
  for _, pair in ipairs(lanes) do
    local lane, scope = util.split(pair)
    if lane == spec.name or lane == spec.name .. '+' then add_queues(entry, lane, scope) end
  end
  return entry
end

local reply = {
  now = db.now, epoch = db.epoch, is_restored = db.opens_at ~= nil, is_open = gate.is_open(db),
  waiting_for_format = db.waiting_for, database = redis.call('HGET', keys.meta(db), 'database') or nil,
  sweeps = redis.call('HLEN', keys.sweeps(db)), controllers = {}, sources = {}, processes = {}, running = {},
  candidates = {}, run_ages = {}, fighting = {}, trials = util.hash(keys.trials(db)),
  has_unsaved = redis.call('EXISTS', keys.unsaved(db)) == 1,
  api_budget = redis.call('EXISTS', keys.api_budget(db)) == 1 and budget.load(db) or nil,
}
for id, text in pairs(util.hash(keys.processes(db))) do
  if database.is_alive(db, id) then reply.processes[id] = text end
end
for _, lease in ipairs(redis.call('ZRANGE', keys.leases(db), 0, -1)) do
  local controller, key = util.split(lease)
  local record = records.load(db, controller, key)
  if record and record.worker then
    reply.running[record.worker] = (reply.running[record.worker] or 0) + 1
    reply.run_ages[controller] = reply.run_ages[controller] or {}
    table.insert(reply.run_ages[controller], (db.now - record.started_at) / 1000)
  end
end
for _, spec in ipairs(specs.all(db)) do
  for _, ref in ipairs(spec.sources) do reply.sources[ref.id] = reply.sources[ref.id] or describe_source(ref) end
  reply[spec.trial and 'candidates' or 'controllers'][spec.name] = describe_controller(spec)
  if not spec.trial then fights.collect(db, spec.name, reply.fighting) end
end
return cjson.encode(reply)
