-- Changes which namespaces a source watches. The scopes that stay keep their objects, watermarks and sync flags.
-- Objects outside the new scopes are removed in bounded steps. That wakes nobody, since they were not deleted.
-- args: source, token, serial, scopes ({''} for the whole cluster), after.
-- Returns the next `after`, or nothing at the end.
local database = require('database')
local keys = require('keys')
local objects = require('objects')
local scopes = require('scopes')
local sources = require('sources')
local util = require('util')

local STEP = 300

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
sources.require_holder(db, args)
local id, kept, joined = args.source, util.to_set(args.scopes), table.concat(args.scopes, ',')

if sources.get(db, id).scopes ~= joined then
  sources.set(db, id, 'scopes', joined)
  -- A new namespace may hold children that nobody has looked for yet.
  sources.set(db, id, 'probed', false)
  for scope in pairs(scopes.forget_all_but(db, id, kept)) do
    -- Refuses a call for that scope that timed out and is still on its way.
    sources.set_scoped(db, id, scope, 'serial', args.serial)
    sources.set(db, id, 'trimming', '1')
  end
end

if sources.get(db, id).trimming and not kept[''] then
  local cached = util.range(keys.cached(db, id), '', args.after, STEP)
  for _, key in ipairs(cached) do
    if not kept[util.namespace_of(key)] then objects.delete(db, id, key, (objects.head(db, id, key))) end
  end
  if #cached == STEP then return cached[#cached] end
end
sources.set(db, id, 'trimming', false)
