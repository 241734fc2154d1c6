-- Ends a run: frees the lease, and decides when the primary runs next (G3, G7).
-- An outcome is {state, after, timer, failed, crashed, parked, released, wrote, rival, message, again}.
--- uses wake

local function bucket_of(plan)
  local override = call('HGET', P .. 'limits', plan.name)
  return override and cjson.decode(override) or plan.rate_limit
end

-- Whether the run that starts `at` continues a spell of writing against a full bucket.
local function is_hot(plan, record, at)
  return record.pressed and record.hot
    and (record.rested or at - record.wrote_at <= math.max(5000, 3000 / bucket_of(plan).per_second))
end

-- Returns how long the primary has to rest, if it has kept writing against a full bucket.
local function rest_owed(plan, record, outcome)
  local hot, rested = is_hot(plan, record, record.started), record.rested
  record.rested = nil
  if not record.pressed or (rested and not outcome.wrote) then return calm_down(record) end
  if not outcome.wrote then return end
  if not hot then
    calm_down(record)
    record.hot = now
  end
  record.wrote_at, record.rival = now, outcome.rival or record.rival
  -- The run that ends a rest may be the one that wins, so only the next can start another.
  if rested or not record.held or now - record.hot < plan.rest_after then return end
  record.rests, record.rested = (record.rests or 0) + 1, true
  count('rests', plan.name)
  return math.min(plan.rest_after * 2 ^ (record.rests - 1), plan.longest_rest)
end

local function settle(plan, key, record, outcome)
  local pending = P .. 'pending:' .. record.token
  local causes = call('HVALS', pending)
  if #causes > 0 then call('DEL', pending) end
  call('ZREM', P .. 'leases', plan.name .. '\0' .. key)

  local rest
  if outcome.parked then
    if not record.forced then record.level = math.max(0, record.level - 1) end
  else
    rest = rest_owed(plan, record, outcome)
    record.failures = outcome.failed and (record.failures or 0) + 1 or (outcome.again and record.failures or nil)
    record.crashes = outcome.crashed and (record.crashes or 0) + 1 or nil
    record.forced = nil
  end
  record.token, record.worker, record.started, record.pressed, record.causes = nil, nil, nil, nil, nil
  record.ended, record.message, record.hold = now, outcome.message, nil
  if outcome.released then record.left = nil end

  local state = outcome.state
  if rest then
    state, record.hold = 'throttled', now + rest
    set_timer(plan.name, key, record, record.hold, 'rest ended')
  elseif outcome.after then
    set_timer(plan.name, key, record, now + outcome.after, outcome.timer)
    -- Its own unrecorded writes will wake an object that kills its worker, so this wait has to hold against them.
    if outcome.crashed then record.hold = record.due end
  end
  save(plan.name, key, record, state)

  if outcome.again then wake(plan, key, {what = outcome.again}) end
  for _, text in ipairs(causes) do
    local cause = cjson.decode(text)
    cause.left = cause.left and not outcome.released or nil
    wake(plan, key, cause)
  end
  if outcome.released and not head_of(plan.primary, key) then wake(plan, key, {gone = true}) end
end
