-- One bounded step of the work that nobody waits for: dead leases, sweeps and retired controllers.
-- args: jitter. Returns 1 while more is left.
--- uses epoch settle
local STEP = 50

local expired = call('ZRANGEBYSCORE', P .. 'leases', '-inf', now, 'LIMIT', 0, STEP)
for index, lease in ipairs(expired) do
  local controller, key = string.match(lease, '^(%Z*)%z(.*)$')
  local plan, record = plan_of(controller), load(controller, key)
  if plan and record and record.token then
    local message = 'the worker ' .. record.worker .. ' died or stopped answering during the run'
    add_history(controller, key, cjson.encode({
      at = record.started, ms = now - record.started, outcome = 'crashed', attempt = (record.failures or 0) + 1,
      message = message, causes = record.causes,
    }))
    count('runs', controller .. '|error')
    count('crashes', controller)
    -- Runs that died together come back apart, so that the one to blame next dies alone.
    local spread = 0.5 + (args.jitter + index * 0.618) % 1
    local after = math.min(1000 * 2 ^ (record.crashes or 0), 300000) * spread
    settle(plan, key, record, {state = 'retrying', failed = true, crashed = true, after = after, timer = 'retry', message = message})
  else
    call('ZREM', P .. 'leases', lease)
  end
end

local id = call('HRANDFIELD', P .. 'sweeps')
if id then
  local sweep = cjson.decode(call('HGET', P .. 'sweeps', id))
  local finished = sweep_some(sweep)
  if finished and not sweep.again then
    call('HDEL', P .. 'sweeps', id)
  else
    if finished then sweep.after, sweep.again = nil, nil end
    call('HSET', P .. 'sweeps', id, cjson.encode(sweep))
  end
end

local retired = call('SRANDMEMBER', P .. 'retired')
if retired then
  for _, key in ipairs(call('HRANDFIELD', P .. 'records:' .. retired, 4 * STEP)) do
    local record = load(retired, key)
    if record.token then call('DEL', P .. 'pending:' .. record.token) end
    forget(retired, key, record)
  end
  if call('EXISTS', P .. 'records:' .. retired) == 0 then
    call('SREM', P .. 'retired', retired)
    call('HDEL', P .. 'worked', retired)
    for _, lane in ipairs(call('ZRANGE', P .. 'lanes', 0, -1)) do
      if string.match(lane, '^%Z*') == retired then call('ZREM', P .. 'lanes', lane) end
    end
  end
end
return (#expired == STEP or id or retired) and 1 or 0
