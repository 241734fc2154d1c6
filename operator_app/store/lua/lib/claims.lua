-- Hands out the next run. The gate, the pause, the bucket and the lease are all checked in this one step.
-- A lane is one spec's queues for one scope. Lanes take turns, so that no controller starves another.
local bucket = require('bucket')
local database = require('database')
local formats = require('formats')
local gate = require('gate')
local holds = require('holds')
local keys = require('keys')
local namespaces = require('namespaces')
local objects = require('objects')
local queue = require('queue')
local records = require('records')
local sources = require('sources')
local specs = require('specs')
local stops = require('stops')
local util = require('util')

local M = {}

local MAX_STEPS, MAX_PREFETCHED_CHILDREN, MAX_PREFETCHED_BYTES = 100, 32, 2 ^ 20
-- A lane's score is the number of its last claim times ROUND, plus its turn within a round.
local ROUND = 11

-- Each queue goes first at least once in a round, so none can starve.
local function order_of(turn)
  if turn == 0 then return {'background', 'live', 'leaving', 'retries'} end
  if turn == 4 then return {'retries', 'leaving', 'live', 'background'} end
  if turn == 8 then return {'live', 'leaving', 'background', 'retries'} end
  return {'leaving', 'live', 'background', 'retries'}
end

local function is_claimable(db, spec, build)
  return spec and spec.build == build and not specs.is_stopped(db, spec)
end

-- In how many milliseconds the next timer falls due or the gates open, or -1.
function M.next_due(db, build)
  if not db.opens_at or db.waiting_for then return -1 end
  if db.opens_at > db.now then return db.opens_at - db.now end
  local soonest
  for _, spec in ipairs(specs.all(db)) do
    local due_at = is_claimable(db, spec, build) and util.lowest_score(keys.timers(db, spec.name))
    if due_at and (not soonest or due_at < soonest) then soonest = due_at end
  end
  return soonest and math.max(0, soonest - db.now) or -1
end

local function fire_timers(db, spec)
  local due = redis.call('ZRANGEBYSCORE', keys.timers(db, spec.name), '-inf', db.now, 'LIMIT', 0, MAX_STEPS)
  for _, key in ipairs(due) do
    local record = records.load(db, spec.name, key)
    local reason = record.timer
    records.unschedule(db, spec.name, key, record)
    queue.enqueue(db, spec, key, record, {
      what = reason, background = reason == 'resync' or nil, retry = reason == 'retry' or reason == 'requeue' or nil,
    })
  end
end

-- Returns the spec, lane, queue name and key of the first primary that the gate admits, and the lane's count of turns.
function M.next_in_line(db, build)
  for _, lane in ipairs(redis.call('ZRANGE', keys.lanes(db), 0, -1)) do
    local owner, scope = util.split(lane)
    local spec = specs.of_lane(db, owner)
    if is_claimable(db, spec, build) then
      local turns = (redis.call('ZSCORE', keys.lanes(db), lane) + 1) % ROUND
      local empty = true
      for _, name in ipairs(order_of(turns)) do
        local key = redis.call('ZRANGE', keys.queue(db, owner, scope, name), 0, 0)[1]
        if key and gate.admits(db, spec, scope, name) then return spec, lane, name, key, turns end
        empty = empty and not key
      end
      if empty then redis.call('ZREM', keys.lanes(db), lane) end
    end
  end
end

-- Returns the SourceFacts (see claims.py), and appends the primary's children in that source to `reply`.
local function describe_source(db, spec, key, index, reply)
  local ref = spec.sources[index]
  local facts = {off = specs.is_off(db, spec, ref)}
  if ref.type == 'kind' then
    local source = sources.get(db, ref.id)
    facts.resource, facts.dropped, facts.schema = source.resource, source.dropped, source.schema
    facts.crd, facts.writes_held = source.crd, specs.are_writes_held(db, spec, ref.id) or nil
  end
  if not ref.owned or facts.off then return facts end
  local children, more = objects.children(db, spec, key, ref.id, nil, MAX_PREFETCHED_CHILDREN + 1)
  facts.complete = sources.readiness(db, ref.id, spec, '') ~= false or sources.is_idle_and_childless(db, ref.id, spec)
  facts.many = more ~= nil
  local length, bytes = #reply, 0
  for _, child in ipairs(more and {} or children) do
    if bytes >= MAX_PREFETCHED_BYTES then
      for at = #reply, length + 1, -1 do reply[at] = nil end
      facts.many = true
      break
    end
    reply[#reply + 1] = index - 1
    reply[#reply + 1] = child
    reply[#reply + 1] = redis.call('HGET', keys.heads(db, ref.id), child)
    reply[#reply + 1] = objects.body(db, ref.id, child)
    bytes = bytes + #reply[#reply]
  end
  return facts
end

-- The names of the peers that will give no verdict on a primary, since its namespace is not theirs.
local function absent_peers(db, spec, key)
  local absent, namespace = {}, util.namespace_of(key)
  for _, peer in ipairs(spec.peers) do
    local other = specs.serving(db, peer.name, key)
    if other and namespaces.are_known(db, other) and not namespaces.has(db, other, namespace)
        and not namespaces.is_off(db, other, namespace) then
      absent[#absent + 1] = peer.name
    end
  end
  return absent[1] and absent
end

-- {'run', a Claim as JSON, the primary's head and body, then the source's index, key, head and body of each child}
local function describe_run(db, spec, key, record, head_text)
  local reply = {'run', '', head_text or '', head_text and objects.body(db, spec.primary, key) or ''}
  local facts = {}
  for index = 1, #spec.sources do facts[index] = describe_source(db, spec, key, index, reply) end
  reply[2] = cjson.encode({
    controller = spec.name, key = key, epoch = db.epoch, now = db.now, attempt = (record.failures or 0) + 1,
    causes = record.causes, queued_for = db.now - record.queued_at, memo = record.memo,
    unacknowledged = record.unacknowledged, sources = facts, fresh_after = math.max(record.ended_at or 0, db.opens_at),
    prunes = holds.start_run(db, spec, key, record), absent_peers = absent_peers(db, spec, key),
    clock_ahead = db.clock_ahead,
    namespace_left = record.namespace_left, has_namespaces_off = namespaces.is_any_off(db, spec) or nil,
    fighting_for = bucket.continues_fight(db, spec, record, db.now) and db.now - record.fight_since or nil,
  })
  return reply
end

-- A row whose key has changed is still the same primary (G3).
local function runs_under_old_key(db, spec, record)
  local key = specs.has_rows(spec) and record.uid and redis.call('HGET', keys.running_rows(db, spec.name), record.uid)
  local other = key and records.load(db, spec.name, key)
  return other and other.token and other.uid == record.uid
end

-- Takes a primary off its queue. Returns its run, or nothing if it must not run now.
local function try_start(db, spec, queue_name, key, request)
  local record = records.load(db, spec.name, key)
  local head, head_text = objects.primary_head(db, spec, key)
  records.unschedule(db, spec.name, key, record)
  -- Which queue it was in is only a hint. This is what gives a primary to exactly one revision (G13).
  if specs.serving(db, spec.name, key) ~= spec then return queue.enqueue(db, spec, key, record, {}) end
  if not head and not record.left_selector then return records.delete(db, spec.name, key, record) end
  local is_off = not head and namespaces.is_off(db, spec, util.namespace_of(key))
  local has_changed = head and (head.uid ~= record.uid or (queue_name == 'leaving') ~= head.deleting)
  if is_off or has_changed or queue.is_paused(db, spec, key, head) then
    return queue.enqueue(db, spec, key, record, {})
  end
  if head and head.deleting and not objects.holds_up_deletion(head, spec) then
    record.message = 'it is being deleted' .. (head.awaited ~= '' and ', and waits for ' .. head.awaited or '')
    record.causes, record.forced = nil, nil
    return records.save(db, spec.name, key, record, 'waiting')
  end
  if redis.call('EXISTS', keys.stale_run(db, spec.name, key)) == 1 or runs_under_old_key(db, spec, record) then
    record.ended_at = db.now + 500
    records.set_timer(db, spec.name, key, record, record.ended_at)
    return records.save(db, spec.name, key, record)
  end
  local wait = not record.forced and bucket.add_to_bucket(db, spec, record)
  if wait then
    record.was_throttled = true
    records.set_timer(db, spec.name, key, record, db.now + wait)
    database.count(db, 'throttled', spec.name)
    return records.save(db, spec.name, key, record, 'throttled')
  end
  records.unpark(db, spec.name, key, record)
  record.namespace_left, record.edited = not namespaces.watches(db, spec, key) or nil, nil
  local reply = describe_run(db, spec, key, record, head_text)
  record.token, record.worker, record.started_at, record.queued_at = request.token, request.worker, db.now, nil
  stops.note_start(db, spec, record)
  if head and specs.has_rows(spec) then redis.call('HSET', keys.running_rows(db, spec.name), head.uid, key) end
  records.extend_lease(db, spec.name, key, request.lease)
  records.save(db, spec.name, key, record, 'running')
  return reply
end

-- request: {worker, build, token, lease}. Returns a run, {'none', milliseconds until something is due}, or {'stop'}
-- to a worker that is no longer a member.
function M.claim(db, request)
  local build = request.build
  if not database.is_alive(db, request.worker) then return {'stop'} end
  if formats.must_wait(db) or not gate.is_open(db) then return {'none', M.next_due(db, build)} end
  for _, spec in ipairs(specs.all(db)) do
    if is_claimable(db, spec, build) then fire_timers(db, spec) end
  end
  local turn = redis.call('HINCRBY', keys.meta(db), 'turn', 1)
  for _ = 1, MAX_STEPS do
    local spec, lane, queue_name, key, turns = M.next_in_line(db, build)
    if not spec then return {'none', M.next_due(db, build)} end
    local reply = try_start(db, spec, queue_name, key, request)
    if reply then
      redis.call('ZADD', keys.lanes(db), turn * ROUND + turns, lane)
      if redis.call('LLEN', keys.notify(db, build)) == 0 and M.next_in_line(db, build) then queue.notify(db, build) end
      return reply
    end
  end
  return {'none', 0}
end

return M
