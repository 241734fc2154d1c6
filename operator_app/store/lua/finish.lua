#!lua flags=allow-oom
-- Ends a run and, to save a round trip, starts the next.
-- args: controller, key, token, results (see lib/writes.lua), outcome (see lib/settle.lua), memo, unsure, history,
--   counters, dropped, claim, and reads: the subscriptions to keep, present only when the run returned.
--- uses epoch claim writes
record_results()
local plan, record = plan_of(args.controller), leased_record()
if record and plan then
  if args.reads then
    local kept = {}
    for _, subscription in ipairs(args.reads) do kept[subscription] = true end
    keep_only_subscriptions(args.controller, args.key, kept)
  end
  record.memo, record.unsure = args.memo, args.unsure
  if args.dropped then
    set_source(plan.primary, 'dropped', args.dropped)
    set_source(plan.primary, 'dropped_by', source(plan.primary).definition)
  end
  add_history(args.controller, args.key, args.history)
  settle(plan, args.key, record, args.outcome)
  local minute = P .. 'minute:' .. math.floor(now / 60000)
  local failed = args.outcome.failed or args.outcome.state == 'stalled'
  if call('HINCRBY', minute, args.controller .. (failed and '|errors' or '|runs'), 1) == 1 then
    call('PEXPIRE', minute, 3660000)
  end
else
  local ghost = P .. 'ghost:' .. args.controller .. ':' .. args.key
  if call('GET', ghost) == args.token then call('DEL', ghost) end
end
for field, amount in pairs(args.counters) do call('HINCRBY', P .. 'counters', field, amount) end
return args.claim and claim(args.claim)
