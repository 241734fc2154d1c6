-- Replaces one scope of a cache from a list, in bounded steps, and wakes on every difference (G4).
-- The scope is not synced from the first step to the last, so no run sees half of it (G1).
-- args: source, token, serial, scope, and one `step`:
--   begin: before the list is requested
--   page:  with the list's `version`; the rest of ARGV holds a key, a head and a body per object.
--          Returns how many it has taken, as ingest.lua does.
--   end:   with `version` and `after`; removes what the list did not show. Returns the next `after`, or nothing.
local cache = require('cache')
local database = require('database')
local head = require('head')
local keys = require('keys')
local namespace_changes = require('namespace_changes')
local objects = require('objects')
local sources = require('sources')
local specs = require('specs')
local sweeps = require('sweeps')
local tombstones = require('tombstones')
local util = require('util')
local versions = require('versions')

local STEP = 300

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
sources.require_holder(db, args)
local id, scope = args.source, args.scope
local listed, written = keys.listed(db, id, scope), keys.written(db, id, scope)

-- A list may lower a version, as after a restore of etcd, but must not undo a write that was made since it began.
local function is_written_since(key, object)
  return redis.call('SISMEMBER', written, key) == 1 and versions.newer(object.version, args.version)
end

local function begin()
  redis.call('UNLINK', listed, written, keys.tombstones(db, id, scope))
  sources.set_scoped(db, id, scope, 'listing', '0')
  sources.set_scoped(db, id, scope, 'watermark', false)
  if sources.get_scoped(db, id, scope, 'state') ~= 'failing' then
    sources.set_scoped(db, id, scope, 'state', 'syncing')
  end
end

local function add_page()
  local any_tombstones = tombstones.any(db, id, scope)
  for i = 2, #ARGV, 3 do
    local key, head_text, body = ARGV[i], ARGV[i + 1], ARGV[i + 2]
    local old, new = objects.head(db, id, key), head.decode(head_text)
    redis.call('SADD', listed, key)
    local is_outdated = (any_tombstones and tombstones.hides(tombstones.get(db, id, scope, key), new))
      or (old and is_written_since(key, old))
    -- Versions are not enough to compare, because a CRD's new defaults appear with no new version.
    if not is_outdated and (not old or old.content ~= new.content or old.version ~= new.version) then
      tombstones.delete(db, id, scope, key)
      cache.put(db, id, key, old, new, head_text, body, nil, not old or nil)
      if sweeps.is_spent(db) then return (i + 1) / 3 end
    end
  end
  return (#ARGV - 1) / 3
end

local function remove_unlisted()
  local cached = util.range(keys.cached(db, id), scope == '' and '' or scope .. '/', args.after, STEP)
  for _, key in ipairs(cached) do
    if redis.call('SISMEMBER', listed, key) == 0 then
      local old = objects.head(db, id, key)
      if not is_written_since(key, old) then cache.remove(db, id, key, old) end
      if sweeps.is_spent(db) then return key end
    end
  end
  return #cached == STEP and cached[#cached] or nil
end

-- Status fields that the schema dropped are tried again once the CRD has changed, or if we cannot tell whether it has.
local function retry_dropped_fields()
  local source = sources.get(db, id)
  if not source.dropped or (source.crd and source.crd == source.dropped_by) then return end
  sources.set(db, id, 'dropped', false)
  sources.set(db, id, 'schema', db.now)
  for _, spec in ipairs(source.crd and source.dropped_by and specs.all(db) or {}) do
    if spec.primary == id and spec.status then sweeps.wake_all(db, spec, {what = 'definition changed', source = id}) end
  end
end

local function finish()
  for key, text in pairs(util.hash(keys.tombstones(db, id, scope))) do
    -- No event will come for an object that was gone before the list.
    if redis.call('SISMEMBER', listed, key) == 0 and not versions.newer(cjson.decode(text).version, args.version) then
      tombstones.delete(db, id, scope, key)
    end
  end
  redis.call('UNLINK', listed, written)
  sources.set_scoped(db, id, scope, 'listing', false)
  sources.set_scoped(db, id, scope, 'watermark', args.version ~= '0' and args.version)
  retry_dropped_fields()
  namespace_changes.follow(db, id)
  database.count(db, 'relists', id)
end

if args.step == 'begin' then return begin() end
sources.set_scoped(db, id, scope, 'listing', args.version)
sources.set(db, id, 'contact', db.now)
if args.step == 'page' then return add_page() end
return remove_unlisted() or finish()
