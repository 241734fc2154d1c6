-- Comes before each API request of a run: checks the lease (G3) and takes a place in the shared budget (G7).
-- args: controller, key, token, results, lease, qps, and optionally
--   unsure: the writes whose outcome is not recorded yet, this one included, for the next run should this one die
--   writing: "<source>:<key>"    uid: the primary must still be this object    pruning: a source that must be on
--   absent: {source, key} of an object that the cache must show not to exist
--   pause: milliseconds for which the API server asked everyone to stay away
-- Returns the milliseconds to wait, 'gone', 'off' or 'read'.
--- uses epoch writes
record_results()
local plan, record = plan_of(args.controller), leased_record()
if not record or not plan then return fenced() end
if args.uid then
  local head = head_of(plan.primary, args.key)
  if not (head and head[UID] == args.uid) and readiness(plan.primary, plan.namespaces, namespace_of(args.key)) then
    return 'gone'
  end
end
if args.pruning and not use_of(plan, args.pruning) then return 'off' end
if args.absent then
  local sid, key = unpack(args.absent)
  local is_synced = use_of(plan, sid) and readiness(sid, plan.namespaces, namespace_of(key)) == 'synced'
  if not is_synced or call('HEXISTS', P .. 'heads:' .. sid, key) == 1 then return 'read' end
end
call('ZADD', P .. 'leases', now + args.lease, args.controller .. '\0' .. args.key)
if args.unsure or record.unsure then
  record.unsure = args.unsure
  save(args.controller, args.key, record)
end
if args.writing then call('SET', P .. 'writing:' .. args.writing, args.controller .. ' ' .. args.key, 'PX', 5000) end

local budget = P .. 'budget'
if args.pause then
  if call('PTTL', budget .. ':pause') < args.pause then call('SET', budget .. ':pause', now + args.pause, 'PX', args.pause) end
  return 0
end
local start = math.max(now, tonumber(call('GET', budget .. ':pause')) or 0)
if args.qps > 0 then
  -- Places are evenly spaced, and at most a tenth of a second's worth can be saved up.
  local place = math.max(tonumber(call('GET', budget)) or 0, start - 100)
  call('SET', budget, place + 1000 / args.qps)
  start = math.max(start, place)
end
return math.ceil(start - now)
