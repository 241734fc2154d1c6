-- Tells the holder of a polled source which fetches to make now, and marks them as under way.
-- args: source, token, type, room, flight_lease. Returns {began, fetches...}.
--- uses epoch values
if not holds_source() then return fenced() end
local sid, due = args.source, P .. 'due:' .. args.source
local reply = {now}

if source(sid).refresh then
  set_source(sid, 'refresh', false)
  call('ZUNIONSTORE', due, 1, due, 'WEIGHTS', 0) -- Asks for every fetch.
end
-- With a new holder, or once switched on again, only a fetch that begins from now on can sync the source (G1, G8).
if args.type == 'polling' and not source(sid)['state:'] then
  set_source(sid, 'state:', 'syncing')
  set_source(sid, 'since:', now)
  ask_for(sid, '')
end

-- A request overtakes a slow fetch, but a stream of requests does not pile fetches up.
local function may_start(fetch)
  local began = flight_began(sid, fetch)
  return not began or (is_asked_for(sid, fetch) and now - began > 500)
end

for _, fetch in ipairs(call('ZRANGEBYSCORE', due, '-inf', now, 'LIMIT', 0, 200)) do
  if #reply > args.room then break end
  if fetch ~= '' and count_range(P .. 'readers:' .. sid, 'O' .. fetch .. '\0') == 0 then
    for _, part in ipairs({'values:', 'fetches:', 'failures:'}) do call('HDEL', P .. part .. sid, fetch) end
    call('ZREM', due, fetch)
  elseif may_start(fetch) then
    take_off(sid, fetch, args.token, args.flight_lease)
    call('ZADD', due, now, fetch)
    reply[#reply + 1] = fetch
  end
end
return reply
