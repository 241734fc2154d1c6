-- Starts a run, if one is due and the gate admits it (G1, G3).
-- args: claim, the request that lib/claims.lua describes, as it does the reply.
local claims = require('claims')
local database = require('database')

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
return claims.claim(db, args.claim)
