-- What every read of a run begins with: the lease, then the results of its earlier writes.
--- uses epoch writes
record_results()
local plan, record = plan_of(args.controller), leased_record()
if not record or not plan then return fenced() end
local sid = args.source

local function park(until_what)
  unpark(args.controller, args.key, record)
  record.parked = sid
  call('ZADD', P .. 'parked:' .. sid, 0, (until_what or 'sync') .. '\0' .. args.controller .. '\0' .. args.key)
  save(args.controller, args.key, record)
  return {'parked'}
end

local function subscribed(index, target)
  subscribe(args.controller, args.key, index .. ':' .. sid, target)
  return index .. ':' .. sid .. '\0' .. target
end
