#!lua flags=no-writes
-- Returns the next namespaces in which a source has objects, for people. args: source, after, limit.
local database = require('database')
local keys = require('keys')
local util = require('util')

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
local found, namespace = {}, args.after
while #found < args.limit do
  local key = util.range(keys.cached(db, args.source), '', namespace and namespace .. '/\255', 1)[1]
  if not key then break end
  namespace = util.namespace_of(key)
  found[#found + 1] = namespace
end
return found
