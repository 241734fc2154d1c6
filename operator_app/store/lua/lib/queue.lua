-- Wakes primaries. A cause is a Cause (see records.py) with these flags:
--   background: it goes behind live changes      urgent: it ends any backoff
--   forced: it skips the bucket                  retime: a throttled primary works out its wait again
--   gone: the primary left the cache             left_selector: it is a stray, with our finalizer on
--   edited: the primary itself changed           retry: it goes behind background work too
--   abandoned: a stray is no longer to be released
local bucket = require('bucket')
local database = require('database')
local fights = require('fights')
local keys = require('keys')
local namespaces = require('namespaces')
local objects = require('objects')
local records = require('records')
local sources = require('sources')
local specs = require('specs')
local trials = require('trials')
local util = require('util')

local M = {}

local MAX_CAUSES, MAX_PENDING = 4, 2000

-- Tells one worker of that build that there is work. One message is enough: a claim notifies again if more is left.
function M.notify(db, build)
  if db.notified[build] then return end
  db.notified[build] = true
  local list = keys.notify(db, build)
  if redis.call('LLEN', list) == 0 then
    redis.call('RPUSH', list, 1)
    redis.call('PEXPIRE', list, 60000)
  end
end

-- For when a gate may have opened.
function M.notify_all(db)
  for _, spec in ipairs(specs.all(db)) do M.notify(db, spec.build) end
end

function M.is_paused(db, spec, key, head)
  return (head and head.paused) or redis.call('HEXISTS', keys.paused(db), util.pair(spec.name, key)) == 1
end

local function add_cause(record, cause)
  if not cause.what then return end
  local causes = record.causes or {}
  local has_dropped = causes[1] and causes[1].follows_others
  for index, known in ipairs(causes) do
    if known.source == cause.source and known.key == cause.key and (cause.key or known.what == cause.what) then
      table.remove(causes, index)
      break
    end
  end
  causes[#causes + 1] = {what = cause.what, source = cause.source, key = cause.key, writer = cause.writer}
  if #causes > MAX_CAUSES then has_dropped = table.remove(causes, 1) end
  causes[1].follows_others = has_dropped and true or nil
  record.causes = causes
end

local function push(db, spec, key, record, queue)
  local scope, lane = namespaces.gate_scope(spec, key), specs.lane(spec)
  if record.queue ~= queue or record.scope ~= scope or (record.lane or spec.name) ~= lane then
    if not record.queue then database.count(db, 'adds', spec.name) end
    record.queued_at = record.queue and record.queued_at or db.now
    records.unschedule(db, spec.name, key, record)
    record.queue, record.scope, record.lane = queue, scope, spec.trial and lane
    redis.call('ZADD', keys.queue(db, lane, scope, queue), record.queued_at, key)
    redis.call('ZADD', keys.lanes(db), 'NX', 0, util.pair(lane, scope))
  end
  records.save(db, spec.name, key, record, 'queued')
  M.notify(db, spec.build)
end

-- Whoever is backing off from a fight with this primary has no reason to wait any longer.
local function delete_record(db, spec, key, record)
  local controller, accuser = fights.accuser(db, spec.name, key, record)
  records.delete(db, spec.name, key, record)
  local other = controller and specs.get(db, controller)
  if other then M.wake(db, other, accuser, {what = 'rival deleted', urgent = true}) end
end

-- Returns the record to go on with: a new one for a new object, or nil for a primary that is gone.
local function current_record(db, spec, key, head, record, cause)
  local was_stray = record and record.left_selector and not cause.abandoned
  local left_selector = not head and (cause.left_selector or was_stray) or nil
  if not head and not left_selector then
    if not record then return nil end
    -- A cache that is still filling does not prove that it is gone, so the record then waits in the queue.
    local namespace = util.namespace_of(key)
    local is_watched = namespaces.has(db, spec, namespace)
    if cause.gone or not is_watched or sources.readiness(db, spec.primary, spec, namespace) then
      delete_record(db, spec, key, record)
      return nil
    end
  elseif record and head and record.uid ~= head.uid then
    delete_record(db, spec, key, record)
    record = nil
  end
  record = record or {uid = head and head.uid or nil, ended_at = records.last_ended(db, spec.name)}
  record.left_selector = left_selector
  return record
end

-- Decides what happens next to a primary that is not running. `spec` is either of its controller's.
function M.enqueue(db, spec, key, record, cause)
  spec = specs.serving(db, spec.name, key)
  local head = objects.primary_head(db, spec, key)
  record = current_record(db, spec, key, head, record, cause)
  if not record then return end
  db.wakes = db.wakes + 1
  add_cause(record, cause)
  local is_paused = M.is_paused(db, spec, key, head)
  if cause.urgent then record.failures, record.crashes = nil, nil end
  -- A pause ends a backoff too, so that resuming runs the primary.
  if cause.urgent or is_paused then
    record.not_before = nil
    bucket.reset_fight(record)
    fights.update_index(db, spec, key, record)
  end
  record.forced, record.edited = record.forced or cause.forced, record.edited or cause.edited

  if is_paused then
    records.unschedule(db, spec.name, key, record)
    record.forced = nil
    return records.save(db, spec.name, key, record, 'paused')
  end
  if not head and namespaces.is_off(db, spec, util.namespace_of(key)) then
    records.unschedule(db, spec.name, key, record)
    record.message = 'its namespace is switched off'
    return records.save(db, spec.name, key, record, 'blocked')
  end
  if not record.forced then
    if record.not_before and record.not_before > db.now then
      records.set_timer(db, spec.name, key, record, record.not_before, record.timer)
      return records.save(db, spec.name, key, record, record.crashes and 'retrying' or 'throttled')
    end
    if record.state == 'throttled' and record.due_at and not (cause.urgent or cause.retime) then
      return records.save(db, spec.name, key, record)
    end
  end
  local queue = 'live'
  if not head or head.deleting then
    queue = 'leaving'
  elseif cause.background and record.queue ~= 'live' then
    queue = 'background'
  elseif cause.retry then
    queue = 'retries'
  end
  push(db, spec, key, record, queue)
  trials.note_queued(db, spec, key, record, head)
end

-- A running primary collects its wake-ups instead, each under the id of the change behind it. It removes those of
-- its own writes (see writes.lua), and whatever is left when it ends causes one more run (G3, G5).
function M.wake(db, spec, key, cause, change_id)
  if specs.is_stopped(db, specs.serving(db, spec.name, key)) and not cause.left_selector then return end
  local record = records.load(db, spec.name, key)
  if not (record and record.token) then return M.enqueue(db, spec, key, record, cause) end
  -- A run is about to remove the wake-up from its own write, so that one is not counted.
  local writer = cause.source and cause.key and redis.call('GET', keys.writing(db, cause.source, cause.key))
  if writer ~= spec.name .. ' ' .. key then db.wakes = db.wakes + 1 end
  local pending = keys.pending(db, record.token)
  if change_id and not cause.urgent and redis.call('HLEN', pending) >= MAX_PENDING then change_id = 'many' end
  local text = cjson.encode(cause)
  redis.call('HSETNX', pending, change_id or text, text)
end

return M
