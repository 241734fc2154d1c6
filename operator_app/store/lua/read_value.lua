-- Reads an external source for a run, and only data whose fetch began after `fresh_after` (G2).
-- args: controller, key, token, results, source, type, fresh_after, flight_lease, and entry: a key, or none for all
-- Returns {'off'}, {'parked'}, {'wait'} for a fetch under way, {'fetch', began} when the run has to make one,
-- {'failed', message}, or {'ok', subscription, then keys and values}.
--- uses reading values
if not use_of(plan, sid) and args.type ~= 'inbound' then return {'off'} end

if args.type ~= 'inbound' then
  local fetch = args.type == 'each' and args.entry or ''
  if args.type == 'polling' and not readiness(sid, {}, '') then return park() end
  if fetched_from(sid, fetch) <= args.fresh_after then
    local failure = failure_of(sid, fetch)
    -- A key without a reader is dropped, which must not happen between this fetch and the read after it.
    if args.type == 'each' then subscribed('readers', 'O' .. fetch) end
    if args.type == 'each' and failure and failure.began > args.fresh_after and failure.retry_at > now then
      return {'failed', failure.message}
    end
    if now <= args.fresh_after or (flight_began(sid, fetch) or -1) > args.fresh_after then return {'wait'} end
    call('ZADD', P .. 'due:' .. sid, 'NX', now, fetch)
    return {'fetch', take_off(sid, fetch, args.token, args.flight_lease)}
  end
end

-- The run reads the newest value now, so an earlier change of it, as by the fetch above, is no reason to run again.
call('HDEL', P .. 'pending:' .. args.token, sid .. '\0' .. (args.entry and 'O' .. args.entry or 'A'))

if args.entry then
  local value = call('HGET', P .. 'values:' .. sid, args.entry)
  return {'ok', subscribed('readers', 'O' .. args.entry), value and {args.entry, value} or {}}
end
return {'ok', subscribed('readers', 'A'), call('HGETALL', P .. 'values:' .. sid)}
