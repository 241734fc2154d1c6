-- Hands the holder of a source of rows what it has been asked to look at. args: source, token, serial.
-- Returns {the hints, 1 if a scan is asked for, the time, how many rows are cached}.
local database = require('database')
local keys = require('keys')
local sources = require('sources')

local MAX_HINTS = 5000

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
sources.require_holder(db, args)

local id = args.source
local wants_scan = sources.get(db, id).refresh
if wants_scan then sources.set(db, id, 'refresh', false) end
local hints = redis.call('SPOP', keys.hints(db, id), MAX_HINTS)
return {hints, wants_scan and 1 or 0, db.now, redis.call('HLEN', keys.heads(db, id))}
