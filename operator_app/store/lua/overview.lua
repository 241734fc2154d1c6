#!lua flags=no-writes
-- Everything about the operator that does not grow with the number of objects, for people to read.
--- uses epoch showing
local reply = {
  now = now, epoch = epoch, opens_at = opens_at() or nil, database = call('HGET', META, 'database') or nil,
  controllers = {}, sources = {}, processes = {}, running = {}, sweeps = call('HLEN', P .. 'sweeps'),
}

for id, text in pairs(hash(P .. 'processes')) do
  if is_alive(id) then reply.processes[id] = text end
end

for _, lease in ipairs(call('ZRANGE', P .. 'leases', 0, -1)) do
  local record = load(string.match(lease, '^(%Z*)%z(.*)$'))
  if record and record.worker then reply.running[record.worker] = (reply.running[record.worker] or 0) + 1 end
end

local function describe_source(use)
  local sid = use.id
  local failure = call('HRANDFIELD', P .. 'failures:' .. sid, 1, 'WITHVALUES')[2]
  return {
    fields = source(sid), held = is_held(sid) and true or false, wanted = is_wanted(sid),
    objects = call('HLEN', P .. (use.type == 'kind' and 'heads:' or 'values:') .. sid),
    failure = failure and cjson.decode(failure).message, slow = call('GET', P .. 'slow:' .. sid) or nil,
  }
end

for _, plan in ipairs(all_plans()) do
  local entry = {
    plan = call('HGET', P .. 'plans', plan.name), rate_limit = bucket_of(plan), counts = {}, off = {},
    blockers = {}, gated = {}, depth = 0,
    next_due = tonumber(call('ZRANGE', P .. 'timers:' .. plan.name, 0, 0, 'WITHSCORES')[2]),
  }
  for _, state in ipairs(STATES) do entry.counts[state] = call('ZCARD', P .. 'state:' .. plan.name .. ':' .. state) end
  for _, use in ipairs(plan.sources) do
    reply.sources[use.id] = reply.sources[use.id] or describe_source(use)
    entry.off[use.name] = is_off(plan, use)
  end
  local scopes = #plan.namespaces > 0 and {'', unpack(plan.namespaces)} or {''}
  for _, scope in ipairs(scopes) do
    entry.blockers[scope] = blockers(plan, scope)
    entry.gated[scope] = 0
    for _, queue in ipairs({'leaving', 'live', 'background'}) do
      local key = queue_key(plan.name, scope, queue)
      local size = call('ZCARD', key)
      local since = tonumber(call('ZRANGE', key, 0, 0, 'WITHSCORES')[2])
      entry.depth = entry.depth + size
      if size > 0 and is_shut(plan, scope, queue) then entry.gated[scope] = entry.gated[scope] + size end
      if since then entry.oldest = math.min(entry.oldest or since, since) end
    end
  end
  reply.controllers[plan.name] = entry
end
return cjson.encode(reply)
