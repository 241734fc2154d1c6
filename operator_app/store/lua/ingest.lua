-- Applies a batch of watch events. Cache, wake-ups and watermark move together, or not at all (G4).
-- args: source, token, serial, scope, watermark.
-- The rest of ARGV holds a key, a head and a body for each event. An empty body means deleted.
-- Returns how many events it has taken. It stops early once they have woken many, and the caller sends the rest again.
local cache = require('cache')
local database = require('database')
local head = require('head')
local namespace_changes = require('namespace_changes')
local objects = require('objects')
local sources = require('sources')
local sweeps = require('sweeps')
local tombstones = require('tombstones')
local traffic = require('traffic')
local util = require('util')
local versions = require('versions')

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
sources.require_holder(db, args)
local id, scope = args.source, args.scope
local any_tombstones = tombstones.any(db, id, scope)
local taken, watermark = 0, args.watermark

for i = 2, #ARGV, 3 do
  local key, head_text, body = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  local old, new, deleted = objects.head(db, id, key), head.decode(head_text), body == ''
  local tombstone, wakes = any_tombstones and tombstones.get(db, id, scope, key), db.wakes
  if tombstones.hides(tombstone, new) then
    if deleted and (tombstone.uid == new.uid or tombstone.version == new.version) then
      tombstones.delete(db, id, scope, key)
    elseif not deleted and versions.newer(new.version, tombstone.version) then
      -- Someone changed it just before a run deleted it.
      cache.wake_dependents(db, id, key, new, nil, cache.cause(db, id, key, new, new))
    end
  else
    if tombstone then tombstones.delete(db, id, scope, key) end
    if deleted then
      local is_outdated = old and versions.is_decimal(new.version) and versions.newer(old.version, new.version)
      if old and not is_outdated then cache.remove(db, id, key, old) end
    elseif not old or versions.newer(new.version, old.version) then
      cache.put(db, id, key, old, new, head_text, body)
    end
  end
  traffic.note(db, id, db.wakes > wakes, util.namespace_of(key))
  taken = taken + 1
  if sweeps.is_spent(db) and ARGV[i + 3] then
    watermark = new.version
    break
  end
end
sources.set_scoped(db, id, scope, 'watermark', watermark)
sources.set(db, id, 'contact', db.now)
traffic.save(db)
if taken > 0 then namespace_changes.follow(db, id) end
return taken
