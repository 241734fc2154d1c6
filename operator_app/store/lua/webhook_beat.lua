-- A webhook server's heartbeat. It also removes the servers whose lease has ended.
-- args: id, lease, counters, failures: {webhook, JSON} for each, and replica: JSON, or nothing if it is leaving
local database = require('database')
local keys = require('keys')
local util = require('util')

local MAX_FAILURES, WEEK = 10, 7 * 86400

local db, args = database.open_any(KEYS[1]), cjson.decode(ARGV[1])
for id, text in pairs(util.hash(keys.webhook_replicas(db))) do
  if id == args.id or cjson.decode(text).ends <= db.now then redis.call('HDEL', keys.webhook_replicas(db), id) end
end
if args.replica then
  local entry = {ends = db.now + args.lease, says = args.replica}
  redis.call('HSET', keys.webhook_replicas(db), args.id, cjson.encode(entry))
  redis.call('PEXPIRE', keys.webhook_replicas(db), args.lease)
end
for field, amount in pairs(args.counters) do redis.call('HINCRBY', keys.webhook_counters(db), field, amount) end
redis.call('EXPIRE', keys.webhook_counters(db), WEEK)
for _, failure in ipairs(args.failures) do
  local list = keys.webhook_failures(db, failure[1])
  redis.call('LPUSH', list, failure[2])
  redis.call('LTRIM', list, 0, MAX_FAILURES - 1)
  redis.call('EXPIRE', list, WEEK)
end
