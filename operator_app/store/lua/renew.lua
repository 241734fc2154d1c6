#!lua flags=allow-oom
-- Extends a run's lease (G3). args: controller, key, token, epoch, lease. Returns 1, or 0 when it is lost.
local database = require('database')
local keys = require('keys')
local records = require('records')

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
if records.leased(db, args) then
  records.extend_lease(db, args.controller, args.key, args.lease)
  return 1
end
-- This run is from before Redis lost its state. The primary's next run has to wait until it has ended (G9).
if args.epoch ~= db.epoch then
  redis.call('SET', keys.stale_run(db, args.controller, args.key), args.token, 'PX', args.lease)
end
return 0
