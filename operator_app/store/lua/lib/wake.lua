-- Waking primaries. A cause is {what, source, key, writer} and flags:
--   background: goes behind live changes    urgent: ends any rest or backoff    forced: skips the bucket too
--   gone: the primary left the cache        left: it did so with our finalizer on
--- uses records

local MOST_CAUSES, MOST_PENDING, FAN_OUT = 4, 2000, 200
local STATES = {'queued', 'running', 'ready', 'waiting', 'blocked', 'throttled', 'retrying', 'stalled', 'paused'}

-- One token is enough: whoever takes it rings again if more work is left.
local ring = memoized(function(build)
  local bell = ROOT .. 'bell:' .. build
  if call('LLEN', bell) == 0 then
    call('RPUSH', bell, 1)
    call('PEXPIRE', bell, 60000)
  end
  return true
end)

local function is_paused(plan, key, head)
  return (head and head[PAUSED]) or call('HEXISTS', P .. 'paused', plan.name .. '\0' .. key) == 1
end

local function is_watched(plan, key)
  local scope = scope_of(plan.namespaces, key)
  for _, namespace in ipairs(plan.namespaces) do
    if namespace == scope then return true end
  end
  return scope == ''
end

local function note_cause(record, cause)
  if not cause.what then return end
  local causes = record.causes or {}
  for index, known in ipairs(causes) do
    if known.source == cause.source and known.key == cause.key and (cause.key or known.what == cause.what) then
      table.remove(causes, index)
      break
    end
  end
  causes[#causes + 1] = {what = cause.what, source = cause.source, key = cause.key, writer = cause.writer}
  if #causes > MOST_CAUSES then table.remove(causes, 1) end
  record.causes = causes
end

local function calm_down(record)
  record.hot, record.held, record.wrote_at, record.rests, record.rested, record.rival = nil, nil, nil, nil, nil, nil
end

local function push(plan, key, record, queue)
  local scope = scope_of(plan.namespaces, key)
  if record.queue ~= queue or record.scope ~= scope then
    record.since = record.queue and record.since or now
    unschedule(plan.name, key, record)
    record.queue, record.scope = queue, scope
    call('ZADD', queue_key(plan.name, scope, queue), record.since, key)
    call('ZADD', P .. 'lanes', 'NX', 0, plan.name .. '\0' .. scope)
  end
  save(plan.name, key, record, 'queued')
  ring(plan.build)
end

-- Decides what happens next to a primary that is not running.
local function enqueue(plan, key, record, cause)
  local head = head_of(plan.primary, key)
  local left = not head and (cause.left or (record and record.left)) or nil
  if not head and not left then
    if not record then return end
    -- A cache that is still filling proves nothing, so the record then waits in the queue for the answer.
    if cause.gone or not is_watched(plan, key) or readiness(plan.primary, plan.namespaces, namespace_of(key)) then
      return forget(plan.name, key, record)
    end
  elseif record and head and record.uid ~= head[UID] then
    forget(plan.name, key, record)
    record = nil
  end
  record = record or {uid = head and head[UID] or nil, ended = tonumber(call('HGET', P .. 'forgotten', plan.name))}
  record.left = left
  note_cause(record, cause)
  if cause.urgent then
    record.failures, record.crashes, record.hold = nil, nil, nil
    calm_down(record)
  end
  record.forced = record.forced or cause.forced

  if is_paused(plan, key, head) then
    unschedule(plan.name, key, record)
    record.forced = nil
    return save(plan.name, key, record, 'paused')
  end
  if not record.forced then
    if record.hold and record.hold > now then
      set_timer(plan.name, key, record, record.hold, record.timer)
      return save(plan.name, key, record, record.crashes and 'retrying' or 'throttled')
    end
    if record.state == 'throttled' and record.due and not (cause.urgent or cause.retime) then
      return save(plan.name, key, record)
    end
  end
  local queue = 'live'
  if not head or head[DELETING] then
    queue = 'leaving'
  elseif cause.background and record.queue ~= 'live' then
    queue = 'background'
  end
  push(plan, key, record, queue)
end

-- A running primary collects its wake-ups by transition, "<source>\0<key>\0<old>\0<new>", and strikes out the
-- ones that it made itself. Whatever is left when it ends causes one more run (G3, G5).
local function wake(plan, key, cause, transition)
  if is_stopped(plan) and not cause.left then return end
  local record = load(plan.name, key)
  if not (record and record.token) then return enqueue(plan, key, record, cause) end
  local pending = P .. 'pending:' .. record.token
  if transition and not cause.urgent and call('HLEN', pending) >= MOST_PENDING then transition = 'many' end
  local text = cjson.encode(cause)
  call('HSETNX', pending, transition or text, text)
end

-- A sweep wakes the members of an index that start with a prefix, a bounded number at a time.
-- Members are keys of `controller`'s primaries, or else end in "\0<controller>\0<key>".
-- Returns whether it is finished.
local function sweep_some(sweep, transition)
  local members = range(P .. sweep.index, sweep.prefix, sweep.after, FAN_OUT)
  for _, member in ipairs(members) do
    local controller, key = sweep.controller, member
    if not controller then controller, key = string.match(member, '%z(%Z*)%z(%Z*)$') end
    local plan = plan_of(controller)
    if plan and (not sweep.source or use_of(plan, sweep.source))
        and not (sweep.only_missing and head_of(plan.primary, key)) then
      wake(plan, key, sweep.cause, transition)
    end
  end
  sweep.after = members[#members]
  return #members < FAN_OUT
end

-- Wakes the first few at once. The rest is recorded in the same step, so no wake-up can be lost (G4).
local function start_sweep(sweep, transition)
  if sweep_some(sweep, transition) then return end
  local id = sweep.index .. '\0' .. sweep.prefix .. '\0' .. (sweep.controller or '')
  local under_way = call('HGET', P .. 'sweeps', id)
  if under_way then
    -- Starting over would starve the far end while changes keep coming.
    sweep.after, sweep.again = cjson.decode(under_way).after, true
  end
  call('HSET', P .. 'sweeps', id, cjson.encode(sweep))
end

local function wake_subscribers(index, target, sid, cause, transition)
  start_sweep({index = index, prefix = target .. '\0', source = sid, cause = cause}, transition)
end

local function wake_parked(sid, only_discovered)
  wake_subscribers('parked:' .. sid, 'discovery', nil, {what = 'source synced', source = sid})
  if not only_discovered then wake_subscribers('parked:' .. sid, 'sync', nil, {what = 'source synced', source = sid}) end
end

local function wake_all(plan, cause)
  cause.background = true
  start_sweep({index = 'keys:' .. plan.primary, prefix = '', controller = plan.name, cause = cause})
  -- Records whose primary is no longer in the cache have to be settled too.
  for _, state in ipairs(STATES) do
    start_sweep({index = 'state:' .. plan.name .. ':' .. state, prefix = '', controller = plan.name,
      only_missing = true, cause = {background = true}})
  end
end

local function open_gates()
  for _, plan in ipairs(all_plans()) do ring(plan.build) end
end
