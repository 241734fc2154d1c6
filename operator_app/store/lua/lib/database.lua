-- `db`, the first argument of nearly every function: where the keys are, the time, and what this call has read so far.
-- All state lives under a random epoch, so forgetting the epoch discards all of it in one step (G9).
local keys = require('keys')

local M = {}

local function load_meta(db)
  local meta = redis.call('HMGET', keys.meta(db),
    'epoch', 'opens_at', 'waiting_for', 'shared_at', 'has_trials', 'has_namespaces_off', 'clock_ahead')
  db.epoch, db.opens_at, db.waiting_for = meta[1], tonumber(meta[2]), tonumber(meta[3])
  db.shared_at, db.has_trials, db.has_namespaces_off = tonumber(meta[4]), meta[5] == '1', meta[6] == '1'
  db.clock_ahead = tonumber(meta[7])
  db.state_prefix = db.epoch and db.root .. 'e' .. db.epoch .. ':'
  db.specs, db.sources, db.live_holders, db.notified = {}, {}, {}, {}
  db.loaded_scopes, db.memberships, db.selected, db.wakes = {}, {}, {}, 0
  db.trials = db.has_trials and {}
  return db
end

-- `root` is "<prefix>:v<format>:". `db.epoch` is false until some process has begun one.
function M.open_any(root)
  local clock = redis.call('TIME')
  return load_meta({root = root, now = clock[1] * 1000 + math.floor(clock[2] / 1000)})
end

-- For the scripts that have nothing to work on without an epoch.
function M.open(root)
  local db = M.open_any(root)
  if not db.epoch then error(redis.error_reply('NOEPOCH Redis holds no state of this operator')) end
  return db
end

-- Whether the epoch's keys may be old or missing: another server wrote them, or this one has evicted keys since.
-- `server` is what the caller has just read from INFO on this connection: run_id, evicted_keys and evicts.
function M.server_changed(db, server)
  local began_on = redis.call('HMGET', keys.meta(db), 'run_id', 'evicted_keys')
  return began_on[1] ~= server.run_id or began_on[2] ~= server.evicted_keys
end

function M.begin_epoch(db, epoch, server)
  redis.call('DEL', keys.meta(db))
  redis.call('HSET', keys.meta(db), 'epoch', epoch, 'began', db.now)
  redis.call('HSET', keys.meta(db), 'run_id', server.run_id, 'evicted_keys', server.evicted_keys)
  load_meta(db)
end

function M.epoch_began(db)
  return tonumber(redis.call('HGET', keys.meta(db), 'began'))
end

function M.is_alive(db, process)
  return (tonumber(redis.call('ZSCORE', keys.alive(db), process)) or 0) > db.now
end

-- Ends the script, because its caller's lease is gone.
function M.fence()
  error(redis.error_reply('FENCED the lease is held by another process'))
end

-- counters.py lists the metrics and their labels.
function M.count(db, metric, label)
  redis.call('HINCRBY', keys.counters(db), metric .. '|' .. label, 1)
end

function M.add_counts(db, counts)
  for field, amount in pairs(counts) do redis.call('HINCRBY', keys.counters(db), field, amount) end
end

return M
