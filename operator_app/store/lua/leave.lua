#!lua flags=allow-oom
-- Removes a process that is shutting down, so that others take over at once. args: id.
local database = require('database')
local members = require('members')

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
members.remove(db, args.id)
members.elect(db)
