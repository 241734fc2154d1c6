-- A tombstone {version, uid} stands for an object that a run removed, until the watch has reported that too (G6).
-- It has no uid when the object only left the selector, since that object may come back.
local keys = require('keys')
local versions = require('versions')

local M = {}

function M.any(db, id, scope)
  return redis.call('EXISTS', keys.tombstones(db, id, scope)) == 1
end

function M.get(db, id, scope, key)
  local text = redis.call('HGET', keys.tombstones(db, id, scope), key)
  return text and cjson.decode(text)
end

function M.set(db, id, scope, key, version, uid)
  redis.call('HSET', keys.tombstones(db, id, scope), key, cjson.encode({version = version, uid = uid}))
end

function M.delete(db, id, scope, key)
  redis.call('HDEL', keys.tombstones(db, id, scope), key)
end

-- Whether a head is from before the removal, and so must not enter the cache.
function M.hides(tombstone, object)
  return tombstone and (tombstone.uid == object.uid or not versions.newer(object.version, tombstone.version))
end

return M
