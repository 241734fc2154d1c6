#!lua flags=allow-oom
-- Extends a run's lease. args: controller, key, token, epoch, lease. Returns 1, or 0 when it is lost.
-- A run from before Redis lost its state leaves a ghost, which keeps the object's next run away until it ends (G9).
--- uses epoch records
if leased_record() then
  call('ZADD', P .. 'leases', now + args.lease, args.controller .. '\0' .. args.key)
  return 1
end
if args.epoch ~= epoch then call('SET', P .. 'ghost:' .. args.controller .. ':' .. args.key, args.token, 'PX', args.lease) end
return 0
