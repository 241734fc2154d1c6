-- Hands out the next run. The gate, the pause, the bucket and the lease are all checked in this one step.
-- A lane is one controller's queues for one scope. Lanes take turns, so no controller starves another.
--- uses settle

local MOST_STEPS, PREFETCHED_CHILDREN, BACKGROUND_TURN = 100, 32, 11

local function own_plans(build)
  local plans = {}
  for _, plan in ipairs(all_plans()) do
    if plan.build == build and not is_stopped(plan) then plans[#plans + 1] = plan end
  end
  return plans
end

-- In how many milliseconds the next timer falls due, or -1.
local function next_due(build)
  local soonest = opens_at() and opens_at() > now and opens_at() or nil
  if soonest or not opens_at() then return soonest and soonest - now or -1 end
  for _, plan in ipairs(own_plans(build)) do
    local due = tonumber(call('ZRANGE', P .. 'timers:' .. plan.name, 0, 0, 'WITHSCORES')[2])
    if due and (not soonest or due < soonest) then soonest = due end
  end
  return soonest and math.max(0, soonest - now) or -1
end

local function fire_timers(plan)
  for _, key in ipairs(call('ZRANGEBYSCORE', P .. 'timers:' .. plan.name, '-inf', now, 'LIMIT', 0, MOST_STEPS)) do
    local record = load(plan.name, key)
    local reason = record.timer
    unschedule(plan.name, key, record)
    enqueue(plan, key, record, {what = reason, background = reason == 'resync' or nil})
  end
end

-- Returns the plan, lane, queue and key of the first primary that the gate lets through.
local function next_in_line(build, background_first)
  for _, lane in ipairs(call('ZRANGE', P .. 'lanes', 0, -1)) do
    local controller, scope = string.match(lane, '^(%Z*)%z(.*)$')
    local plan = plan_of(controller)
    if plan and plan.build == build and not is_stopped(plan) then
      local empty = true
      for _, queue in ipairs(background_first and {'background', 'live', 'leaving'} or {'leaving', 'live', 'background'}) do
        local key = call('ZRANGE', queue_key(controller, scope, queue), 0, 0)[1]
        if key then
          empty = false
          local open
          if queue == 'leaving' then
            open = readiness(plan.primary, plan.namespaces, scope)
          else
            open = #blockers(plan, scope) == 0
          end
          if open then return plan, lane, queue, key end
        end
      end
      if empty then call('ZREM', P .. 'lanes', lane) end
    end
  end
end

-- Pours one run into the bucket, or returns how long the run has to wait for room (G7).
local function pour(plan, record)
  local bucket = bucket_of(plan)
  local level = record.level and record.level - (now - record.poured) * bucket.per_second / 1000 or -math.huge
  level = record.rested and bucket.burst - 1 or math.min(level, bucket.burst)
  local overflow = level + 1 - bucket.burst
  if overflow > 1e-6 then return overflow * 1000 / bucket.per_second end
  record.pressed = overflow > -1 or nil
  record.level, record.poured = math.max(0, level) + 1, now
end

local function describe_run(plan, key, record, head_text)
  local sources, reply = {}, {'run', '', head_text or '', head_text and call('HGET', P .. 'bodies:' .. plan.primary, key) or ''}
  for index, use in ipairs(plan.sources) do
    local facts = {off = is_off(plan, use)}
    if use.type == 'kind' then
      local fields = source(use.id)
      facts.resource, facts.dropped, facts.schema = fields.resource, fields.dropped, fields.schema
    end
    if use.owned and not facts.off then
      local prefix = plan.name .. '\0' .. key .. '\0'
      local children = range(P .. 'children:' .. use.id, prefix, nil, PREFETCHED_CHILDREN + 1)
      facts.complete = (readiness(use.id, plan.namespaces, '')
        or (source(use.id).state == 'idle' and source(use.id).probed)) and true or false
      facts.many = #children > PREFETCHED_CHILDREN
      for _, member in ipairs(facts.many and {} or children) do
        local child = string.sub(member, #prefix + 1)
        reply[#reply + 1] = index - 1
        reply[#reply + 1] = child
        reply[#reply + 1] = call('HGET', P .. 'heads:' .. use.id, child)
        reply[#reply + 1] = call('HGET', P .. 'bodies:' .. use.id, child)
      end
    end
    sources[index] = facts
  end
  reply[2] = cjson.encode({
    controller = plan.name, key = key, epoch = epoch, now = now, attempt = (record.failures or 0) + 1,
    causes = record.causes, queued_for = now - record.since, memo = record.memo, unsure = record.unsure,
    hot_for = is_hot(plan, record, now) and now - record.hot or nil, sources = sources,
    fresh_after = math.max(record.ended or 0, opens_at()),
  })
  return reply
end

local function try_start(plan, queue, key, request)
  local record = load(plan.name, key)
  local head, head_text = head_of(plan.primary, key)
  unschedule(plan.name, key, record)
  if not head and not record.left then return forget(plan.name, key, record) end
  if is_paused(plan, key, head) or (head and (head[UID] ~= record.uid or (queue == 'leaving') ~= head[DELETING])) then
    return enqueue(plan, key, record, {})
  end
  if head and head[DELETING] and not is_finalized_by(head, plan) then
    record.message, record.causes, record.forced = 'it is being deleted, and others have yet to let it go', nil, nil
    return save(plan.name, key, record, 'waiting')
  end
  if call('EXISTS', P .. 'ghost:' .. plan.name .. ':' .. key) == 1 then
    record.ended = now + 500
    set_timer(plan.name, key, record, record.ended)
    return save(plan.name, key, record)
  end
  local wait = not record.forced and pour(plan, record)
  if wait then
    record.held = true
    set_timer(plan.name, key, record, now + wait)
    count('throttled', plan.name)
    return save(plan.name, key, record, 'throttled')
  end
  unpark(plan.name, key, record)
  local reply = describe_run(plan, key, record, head_text)
  record.token, record.worker, record.started, record.since = request.token, request.worker, now, nil
  call('ZADD', P .. 'leases', now + request.lease, plan.name .. '\0' .. key)
  save(plan.name, key, record, 'running')
  return reply
end

-- request: {worker, build, token, lease}. Returns a run, {'none', ms until something is due} or {'stop'}.
local function claim(request)
  if not is_alive(request.worker) then return {'stop'} end
  if not is_restored() then return {'none', next_due(request.build)} end
  for _, plan in ipairs(own_plans(request.build)) do fire_timers(plan) end
  local turn = call('HINCRBY', META, 'turn', 1)
  for _ = 1, MOST_STEPS do
    local plan, lane, queue, key = next_in_line(request.build, turn % BACKGROUND_TURN == 0)
    if not plan then return {'none', next_due(request.build)} end
    local reply = try_start(plan, queue, key, request)
    if reply then
      call('ZADD', P .. 'lanes', turn, lane)
      if call('LLEN', ROOT .. 'bell:' .. plan.build) == 0 and next_in_line(request.build) then ring(plan.build) end
      return reply
    end
  end
  return {'none', 0}
end
