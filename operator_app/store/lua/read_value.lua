-- Reads an external source for a run, and only data whose fetch began after `fresh_after` (G2).
-- args: controller, key, token, results, source, type, fresh_after, every, flight_lease, and entry: a key, or none for all
-- Returns {'off'}, {'parked'}, {'wait'} for a fetch that another makes, {'fetch', began} when the run has to make one,
-- {'failed', subscription, message}, or {'ok', subscription, keys and values}.
--- uses reading values
local target = args.entry and 'O' .. args.entry or 'A'

local function wait_or_fetch(fetch, fresh_after)
  if now <= fresh_after or (flight_began(sid, fetch) or -1) > fresh_after then return {'wait'} end
  call('ZADD', P .. 'due:' .. sid, 'NX', now, fetch)
  return {'fetch', take_off(sid, fetch, args.token, args.flight_lease)}
end

if args.type ~= 'inbound' and not use_of(plan, sid) then return {'off'} end

if args.type == 'polling' then
  if not readiness(sid, {}, '') then return park() end
  if fetched_from(sid, '') <= args.fresh_after then
    return is_asked_for(sid, '') and {'wait'} or wait_or_fetch('', args.fresh_after)
  end
elseif args.type == 'each' then
  -- No gate vouches for this cache, so while nobody polls it a value is good for one period.
  local fresh_after = math.max(args.fresh_after, is_held(sid) and 0 or record.started - args.every)
  local failure = failure_of(sid, args.entry)
  if failure or fetched_from(sid, args.entry) <= fresh_after then
    -- A key without a reader is dropped, which must not happen between this fetch and the read after it.
    local subscription = subscribed('readers', target)
    if not (failure and failure.began > fresh_after and failure.retry_at > now) then
      return wait_or_fetch(args.entry, fresh_after)
    end
    failure.told = true
    set_failure(sid, args.entry, failure)
    return {'failed', subscription, failure.message}
  end
end

-- The run reads the newest value now, so an earlier change of it, as by the fetch above, is no reason to run again.
call('HDEL', P .. 'pending:' .. args.token, sid .. '\0' .. target)

if args.entry then
  local value = call('HGET', P .. 'values:' .. sid, args.entry)
  return {'ok', subscribed('readers', target), value and {args.entry, value} or {}}
end
return {'ok', subscribed('readers', target), call('HGETALL', P .. 'values:' .. sid)}
