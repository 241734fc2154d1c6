-- Tells the holder of a polled source which fetches to make now, and marks them as under way.
-- args: source, token, type, room, flight_lease. Returns {began, fetches...}.
--- uses epoch values
if not holds_source() then return fenced() end
local sid, due = args.source, P .. 'due:' .. args.source
local reply = {now}

if source(sid).refresh then
  set_source(sid, 'refresh', false)
  -- A score of 0 means "asked for": a fetch that is under way began too early to answer that.
  call('ZUNIONSTORE', due, 1, due, 'WEIGHTS', 0)
end
-- A new holder cannot vouch for what its predecessor left.
if args.type == 'polling' and not source(sid)['state:'] and not flight_began(sid, '') then call('ZADD', due, 0, '') end

-- A request overtakes a slow fetch, but a stream of requests does not pile fetches up.
local function may_start(fetch)
  local began = flight_began(sid, fetch)
  return not began or (call('ZSCORE', due, fetch) == '0' and now - began > 500)
end

for _, fetch in ipairs(call('ZRANGEBYSCORE', due, '-inf', now, 'LIMIT', 0, 200)) do
  if fetch ~= '' and count_range(P .. 'readers:' .. sid, 'O' .. fetch .. '\0') == 0 then
    for _, part in ipairs({'values:', 'fetches:', 'failures:'}) do call('HDEL', P .. part .. sid, fetch) end
    call('ZREM', due, fetch)
  elseif #reply <= args.room and may_start(fetch) then
    take_off(sid, fetch, args.token, args.flight_lease)
    call('ZADD', due, now, fetch)
    reply[#reply + 1] = fetch
  end
end
return reply
