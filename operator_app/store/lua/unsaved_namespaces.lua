-- Carries the namespaces that each controller has had from Redis to SQL (G14).
-- args: database, the caller's; and either limit, or epoch and saved: the rows that SQL now has.
-- With `limit`, returns the epoch and some Remembered (see saved_namespaces.py) that SQL does not have yet, as JSON.
local database = require('database')
local keys = require('keys')
local namespaces = require('namespaces')
local queue = require('queue')
local util = require('util')

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
local unsaved, rows = keys.unsaved_namespaces(db), {}
if redis.call('HGET', keys.meta(db), 'database') ~= args.database then return cjson.encode({db.epoch, rows}) end

for _, row in ipairs(db.epoch == args.epoch and args.saved or {}) do
  local field = util.pair(row[1], row[2])
  if redis.call('HGET', unsaved, field) == row[4] then redis.call('HDEL', unsaved, field) end
end
if args.saved then queue.notify_all(db) end
local found = args.limit and redis.call('HRANDFIELD', unsaved, args.limit, 'WITHVALUES') or {}
for index = 1, #found, 2 do
  local controller, namespace = util.split(found[index])
  rows[#rows + 1] = {controller, namespace, namespaces.level(db, controller, namespace) or cjson.null, found[index + 1]}
end
return cjson.encode({db.epoch, rows})
