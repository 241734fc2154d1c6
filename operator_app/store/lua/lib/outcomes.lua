-- Ends a run: frees its lease, and decides when the primary runs next (G3, G7).
local bucket = require('bucket')
local fights = require('fights')
local keys = require('keys')
local objects = require('objects')
local queue = require('queue')
local records = require('records')
local specs = require('specs')
local trials = require('trials')
local util = require('util')

local M = {}

-- `outcome` is an Outcome (see claims.py), with `after` in milliseconds, and `crashed` for a run whose worker died.
function M.end_run(db, spec, key, record, outcome)
  local pending = keys.pending(db, record.token)
  local causes = redis.call('HVALS', pending)
  if #causes > 0 then redis.call('DEL', pending) end
  redis.call('ZREM', keys.leases(db), util.pair(spec.name, key))
  if record.uid and specs.has_rows(spec) then redis.call('HDEL', keys.running_rows(db, spec.name), record.uid) end
  trials.note_run(db, spec, key, record, outcome)

  local backoff
  if outcome.parked then
    if not record.forced then bucket.refund(record) end
  else
    backoff = bucket.fight_backoff(db, spec, record, outcome)
    record.failures = outcome.failed and (record.failures or 0) + 1 or (outcome.again and record.failures or nil)
    record.crashes = outcome.crashed and (record.crashes or 0) + 1 or nil
    record.forced = nil
  end
  record.token, record.worker, record.started_at, record.namespace_left = nil, nil, nil, nil
  record.build, record.bucket_full, record.causes = nil, nil, nil
  if outcome.state == 'ready' or outcome.released then record.switch_stopped = nil end
  if not record.switch_stopped then record.off_before = nil end
  record.ended_at, record.message, record.not_before = db.now, outcome.message, nil
  if outcome.released then record.left_selector = nil end

  local state = outcome.state
  if backoff then
    state, record.not_before = 'throttled', db.now + backoff
    records.set_timer(db, spec.name, key, record, record.not_before, 'rest ended')
  elseif outcome.after then
    records.set_timer(db, spec.name, key, record, db.now + outcome.after, outcome.timer)
    -- A crashed run's writes were never marked as its own, so they would wake it at once to crash again.
    if outcome.crashed then record.not_before = record.due_at end
  end
  fights.update_index(db, spec, key, record)
  records.save(db, spec.name, key, record, state)

  if outcome.again then queue.wake(db, spec, key, {what = outcome.again}) end
  for _, text in ipairs(causes) do
    local cause = cjson.decode(text)
    if outcome.released then cause.left_selector = nil end
    queue.wake(db, spec, key, cause)
  end
  if outcome.released and not objects.primary_head(db, spec, key) then queue.wake(db, spec, key, {gone = true}) end
end

-- Ends a run of a retired controller. Should the controller return, all of its primaries are woken anyway.
function M.discard_run(db, controller, key, record)
  redis.call('DEL', keys.pending(db, record.token))
  redis.call('ZREM', keys.leases(db), util.pair(controller, key))
  record.ended_at = db.now
  records.delete(db, controller, key, record)
end

return M
