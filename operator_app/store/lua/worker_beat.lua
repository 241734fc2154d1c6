-- A worker's heartbeat. args: see lib/heartbeat.lua.
-- The reply adds `due`, the milliseconds until it has work or -1, and `has_informer`.
local claims = require('claims')
local database = require('database')
local heartbeat = require('heartbeat')
local members = require('members')

local db, args = database.open_any(KEYS[1]), cjson.decode(ARGV[1])
local reply = heartbeat.beat(db, args)
if reply.epoch then
  reply.due = claims.next_in_line(db, args.build) and 0 or claims.next_due(db, args.build)
  for _, process in pairs(members.all(db)) do reply.has_informer = reply.has_informer or process.role == 'informer' end
end
return cjson.encode(reply)
