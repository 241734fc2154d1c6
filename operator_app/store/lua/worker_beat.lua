-- A worker's heartbeat (see lib/members.lua). The reply adds `due`: milliseconds until it has work, or -1,
-- and `alone`, when there is no informer.
--- uses members claim
local reply = beat()
if reply.epoch then
  reply.due = is_restored() and next_in_line(args.build) and 0 or next_due(args.build)
  reply.alone = true
  for _, process in pairs(members()) do reply.alone = reply.alone and process.role ~= 'informer' end
end
return cjson.encode(reply)
