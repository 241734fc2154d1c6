-- Keeps track of the scopes of an on-demand source that have been searched for children.
-- args: source, token, serial, and optionally `probed`, a scope that has none, or `reset`.
-- Returns the scopes that have yet to be searched, unless it was given one.
local database = require('database')
local keys = require('keys')
local sources = require('sources')

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
sources.require_holder(db, args)
local probed = keys.probed(db, args.source)
if args.probed then return redis.call('SADD', probed, args.probed) end
if args.reset then redis.call('DEL', probed) end
return redis.call('SDIFF', keys.scopes(db, args.source), probed)
