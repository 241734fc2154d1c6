-- Reports on a fetch, from whichever process made it. An older fetch never overwrites a newer one.
-- args: source, token, type, fetch, began, every, and one of
--   flight_lease: it is still under way, with `slow` as a note for the source
--   error, jitter: it failed    otherwise it succeeded, and ARGV holds keys and values
--- uses epoch values
local sid, fetch = args.source, args.fetch
local flight, due = flight_key(sid, fetch), P .. 'due:' .. sid
local is_newest_flight = call('GET', flight) == args.began .. ' ' .. args.token
local is_outdated = args.began < fetched_from(sid, fetch)

if args.flight_lease then
  if is_newest_flight then call('PEXPIRE', flight, args.flight_lease) end
  if args.slow and not is_outdated then call('SET', P .. 'slow:' .. sid, args.slow, 'PX', args.flight_lease) end
  return
end
if is_newest_flight then call('DEL', flight) end
if is_outdated or not is_wanted(sid) then return end

local function schedule(at)
  -- A refresh that came during this fetch still stands.
  if call('ZSCORE', due, fetch) ~= '0' then call('ZADD', due, at, fetch) end
end

local failure = failure_of(sid, fetch)
if args.error then
  local failures = (failure and failure.count or 0) + 1
  local retry_at = now + math.floor(math.min(500 * 2 ^ (failures - 1), math.max(30000, math.min(args.every, 300000))) * args.jitter)
  call('HSET', P .. 'failures:' .. sid, fetch,
    cjson.encode({began = args.began, count = failures, message = args.error, retry_at = retry_at}))
  schedule(retry_at)
  if args.type == 'polling' then
    set_source(sid, 'state:', 'failing')
    set_source(sid, 'error:', args.error)
  end
  return
end

local fetched = {}
for i = 2, #ARGV, 2 do fetched[ARGV[i]] = ARGV[i + 1] end
if args.type == 'each' then
  set_value(sid, fetch, fetched[fetch] or false)
  if failure then wake_value_readers(sid, 'O' .. fetch, {what = 'source synced'}) end
else
  local stored = hash(P .. 'values:' .. sid)
  for key in pairs(stored) do
    if not fetched[key] then set_value(sid, key, false) end
  end
  for key, value in pairs(fetched) do
    if stored[key] ~= value then set_value(sid, key, value) end
  end
  if source(sid)['state:'] ~= 'synced' then
    set_source(sid, 'state:', 'synced')
    set_source(sid, 'error:', false)
    wake_parked(sid)
    open_gates()
  end
end
call('HSET', P .. 'fetches:' .. sid, fetch, args.began)
call('HDEL', P .. 'failures:' .. sid, fetch)
call('DEL', P .. 'slow:' .. sid)
set_source(sid, 'contact', now)
schedule(math.max(now, args.began + args.every))
