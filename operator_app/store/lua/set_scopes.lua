-- Changes which namespaces a source watches. The scopes that stay keep their objects, watermarks and sync flags.
-- Objects outside the new scopes are removed in bounded steps. That wakes nobody, since they were not deleted.
-- args: source, token, serial, scopes ({''} for the whole cluster), after.
-- Returns the next `after`, or nothing at the end. Refuses to drop a namespace that has come back meanwhile.
local database = require('database')
local keys = require('keys')
local namespaces = require('namespaces')
local objects = require('objects')
local scopes = require('scopes')
local sources = require('sources')
local specs = require('specs')
local util = require('util')

local STEP = 300

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
sources.require_holder(db, args)
local id, kept = args.source, util.to_set(args.scopes)
local before, trimming = util.to_set(redis.call('SMEMBERS', keys.scopes(db, id))), keys.trimming(db, id)

local function is_needed(scope)
  for _, spec in ipairs(scope ~= '' and not kept[''] and specs.all(db) or {}) do
    if specs.enabled_ref(db, spec, id) and namespaces.has(db, spec, scope) then return true end
  end
  return false
end

for scope in pairs(before) do
  if not kept[scope] and is_needed(scope) then database.fence() end
end
for scope in pairs(before) do
  if not kept[scope] then
    scopes.remove(db, id, scope)
    redis.call('ZADD', trimming, 0, scope)
  end
end
for scope in pairs(kept) do
  if not before[scope] then scopes.add(db, id, scope, args.serial) end
end
sources.set(db, id, 'by_namespace', not kept[''] and '1')

local room, after = STEP, args.after
for _, scope in ipairs(not kept[''] and util.range(trimming, '') or {}) do
  local cached = util.range(keys.cached(db, id), scope == '' and '' or scope .. '/', after, room)
  for _, key in ipairs(cached) do
    if not kept[util.namespace_of(key)] then objects.delete(db, id, key, (objects.head(db, id, key))) end
  end
  if #cached == room then return cached[#cached] end
  redis.call('ZREM', trimming, scope)
  room, after = room - #cached, nil
end
redis.call('DEL', trimming)
