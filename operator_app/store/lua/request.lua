-- A person or a program asks for something to happen now.
-- args: one of  reconcile: {controller, key, writer}    relist: a source id    refresh: a source id
-- Returns 1, or 0 when there is no such thing.
--- uses epoch wake
if args.reconcile then
  local plan, key = plan_of(args.reconcile.controller), args.reconcile.key
  if not (plan and load(plan.name, key)) then return 0 end
  wake(plan, key, {what = 'requested', writer = args.reconcile.writer, urgent = true, forced = true})
  return 1
end
local sid = args.relist or args.refresh
if call('SISMEMBER', P .. 'sources', sid) == 0 then return 0 end
set_source(sid, args.relist and 'relist' or 'refresh', now)
return 1
