#!lua flags=no-writes
-- Tells what sources cost, for people. args: sources (their ids), by_namespace.
-- Returns JSON with, for each source, the `counts` of lib/traffic.lua and, unless Redis refuses to say, its `bytes`.
local database = require('database')
local keys = require('keys')
local traffic = require('traffic')

-- Redis works a key's size out from this many of its members.
local SAMPLES = 100

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])

local function bytes_of(id)
  local total = 0
  for _, key in ipairs({
    keys.heads(db, id), keys.bodies(db, id), keys.cached(db, id), keys.labels(db, id), keys.children(db, id),
    keys.values(db, id), keys.fetched(db, id), keys.shards(db, id), keys.shard_keys(db, id), keys.readers(db, id),
  }) do
    local bytes = redis.pcall('MEMORY', 'USAGE', key, 'SAMPLES', SAMPLES)
    if type(bytes) == 'table' then return nil end
    total = total + (bytes or 0)
  end
  return total
end

local reply = {}
for _, id in ipairs(args.sources) do
  reply[id] = {counts = traffic.last_minute(db, id, args.by_namespace), bytes = bytes_of(id)}
end
return cjson.encode(reply)
