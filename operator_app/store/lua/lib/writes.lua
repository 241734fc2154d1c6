-- Puts what a run learned from the API server into the cache, ahead of the watch (G6), and removes the wake-ups
-- that its own writes caused (G5). Every script that a run calls takes these `results` along:
--   source, key: the object
--   base: the version that the write replaced ('' for a create), given only if the write is provably the run's own
--   outside: the object no longer matches the selector
--   uid, version: as last seen, for an object that is gone
local cache = require('cache')
local database = require('database')
local head = require('head')
local keys = require('keys')
local objects = require('objects')
local sources = require('sources')
local tombstones = require('tombstones')
local versions = require('versions')

local M = {}

-- How a run is named as the writer of a change. records.py reads this form.
function M.writer_name(run)
  return run.controller .. ' ' .. run.key
end

local function store_absence(db, result, scope, writer)
  local id, key = result.source, result.key
  local old = objects.head(db, id, key)
  if old and old.uid == result.uid then
    tombstones.set(db, id, scope, key, old.version, old.uid)
    cache.remove(db, id, key, old, writer)
  elseif sources.get_scoped(db, id, scope, 'listing') and versions.is_decimal(result.version)
      and not (old and versions.newer(old.version, result.version)) then
    -- A list is under way, and the page that still holds the object may be yet to come.
    local tombstone = tombstones.get(db, id, scope, key)
    if not (tombstone and versions.newer(tombstone.version, result.version)) then
      tombstones.set(db, id, scope, key, result.version, result.uid)
    end
    if old then cache.remove(db, id, key, old, writer) end
  end
end

local function store_object(db, result, scope, writer, new, head_text, body)
  local id, key = result.source, result.key
  local old = objects.head(db, id, key)
  if old and not versions.newer(new.version, old.version) then return end
  local tombstone = tombstones.get(db, id, scope, key)
  if tombstones.hides(tombstone, new) then return end
  if result.outside then
    if old then
      tombstones.set(db, id, scope, key, new.version)
      cache.remove(db, id, key, old, writer)
    end
    return
  end
  if tombstone then tombstones.delete(db, id, scope, key) end
  if sources.get_scoped(db, id, scope, 'listing') then redis.call('SADD', keys.written(db, id, scope), key) end
  cache.put(db, id, key, old, new, head_text, body, writer)
end

local function acknowledge(db, run, result, new)
  local change_id = cache.change_id(result.source, result.key, result.base, new and not result.outside and new.version)
  if redis.call('HDEL', keys.pending(db, run.token), change_id) == 1 then database.count(db, 'filtered', 'own') end
  local writing = keys.writing(db, result.source, result.key)
  if redis.call('GET', writing) == M.writer_name(run) then redis.call('DEL', writing) end
end

-- run: {controller, key, token, results}. From its second item on, `argv` holds a head and a body for each result;
-- both are empty for an object that is gone.
function M.store_results(db, run, argv)
  for index, result in ipairs(run.results or {}) do
    local id, head_text, body = result.source, argv[2 * index], argv[2 * index + 1]
    local new = head_text ~= '' and head.decode(head_text)
    local scope, writer = sources.scope_of(db, id, result.key), result.base and M.writer_name(run)
    -- With neither, the scope has yet to be listed, and that list will show the write.
    local complete_to = sources.get_scoped(db, id, scope, 'listing') or sources.get_scoped(db, id, scope, 'watermark')
    if complete_to and not new then
      store_absence(db, result, scope, writer)
    elseif complete_to and versions.is_decimal(new.version) and versions.newer(new.version, complete_to) then
      store_object(db, result, scope, writer, new, head_text, body)
    end
    if result.base then acknowledge(db, run, result, new) end
  end
end

return M
