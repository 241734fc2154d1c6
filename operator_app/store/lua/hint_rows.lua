-- Notes rows that were saved or deleted. args: source. The rest of ARGV holds the hints.
-- With no holder there is nobody to tell, and the next one begins with a scan.
local database = require('database')
local keys = require('keys')
local sources = require('sources')

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
if sources.is_held(db, args.source) then redis.call('SADD', keys.hints(db, args.source), unpack(ARGV, 2)) end
