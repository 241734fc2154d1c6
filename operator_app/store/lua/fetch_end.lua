-- Reports on a fetch, from whichever process made it. An older fetch never overwrites a newer one.
-- args: source, token, type, fetch, began, every, and one of
--   flight_lease: it is still under way, with `slow` as a note for the source
--   error, jitter, hung: it failed    otherwise it succeeded, and ARGV holds keys and values
-- Returns 1 for a failure of a source that had none, whose traceback is worth logging.
--- uses epoch values
local sid, fetch = args.source, args.fetch
local flight, due = flight_key(sid, fetch), P .. 'due:' .. sid
local is_newest_flight = call('GET', flight) == args.began .. ' ' .. args.token
local failure = failure_of(sid, fetch)

local function is_too_early()
  if args.type == 'each' then return args.began < tonumber(call('HGET', META, 'began')) end
  return not source(sid)['state:'] or args.began < (tonumber(source(sid)['since:']) or 0)
end

-- A start in the future was read from the clock of a Redis that has since been replaced.
local is_outdated = args.began > now or is_too_early()
  or args.began < math.max(fetched_from(sid, fetch), failure and failure.began or -1)

if args.flight_lease then
  if is_newest_flight then call('PEXPIRE', flight, args.flight_lease) end
  if args.slow and not is_outdated then call('SET', P .. 'slow:' .. sid, args.slow, 'PX', args.flight_lease) end
  return
end
if is_newest_flight then call('DEL', flight) end
if is_outdated or not is_wanted(sid) then return end

local function schedule(at)
  -- A refresh that came during this fetch still stands, until the fetch that answers it has ended.
  if not (is_asked_for(sid, fetch) or flight_began(sid, fetch)) then call('ZADD', due, at, fetch) end
end

if args.error then
  local is_first = 1 - call('EXISTS', P .. 'failures:' .. sid)
  -- The fault may be one worker's own, so the holder tries before the gate closes on everyone.
  if args.type == 'polling' and args.token ~= source(sid).token and not args.hung then
    ask_for(sid, fetch)
    return is_first
  end
  local failures = (failure and failure.count or 0) + 1
  local retry_at = now + math.floor(math.min(500 * 2 ^ (failures - 1), math.max(30000, math.min(args.every, 300000))) * args.jitter)
  set_failure(sid, fetch,
    {began = args.began, count = failures, message = args.error, retry_at = retry_at, told = failure and failure.told or nil})
  schedule(retry_at)
  if args.type == 'polling' then
    set_source(sid, 'state:', 'failing')
    set_source(sid, 'error:', args.error)
  end
  return is_first
end

local fetched = {}
for i = 2, #ARGV, 2 do fetched[ARGV[i]] = ARGV[i + 1] end
if args.type == 'each' then
  set_value(sid, fetch, fetched[fetch] or false)
  if failure and failure.told then wake_value_readers(sid, 'O' .. fetch, {what = 'source synced', source = sid}) end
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
