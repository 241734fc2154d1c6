-- A worker's heartbeat (see lib/members.lua). The reply adds `due`: milliseconds until it has work, or -1.
--- uses members claim
local reply = beat()
if reply.epoch then reply.due = is_restored() and next_in_line(args.build) and 0 or next_due(args.build) end
return cjson.encode(reply)
