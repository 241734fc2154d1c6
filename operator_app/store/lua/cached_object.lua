#!lua flags=no-writes
-- Returns the head and the body of one cached object, or nothing, for people. args: source, key.
-- It is a script because a full Redis 7 refuses a transaction, even one that only reads.
local database = require('database')
local objects = require('objects')

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
local head, text = objects.head(db, args.source, args.key)
return head and {text, objects.body(db, args.source, args.key)}
