-- Adds and discards scopes and caches. Nothing here wakes anybody, so it is only for what no controller reads.
local keys = require('keys')
local source_fields = require('source_fields')
local sources = require('sources')

local M = {}

-- A polled source has the scope '' without ever adding it.
function M.of(db, id)
  local all = redis.call('SMEMBERS', keys.scopes(db, id))
  if not sources.get(db, id).by_namespace then all[1] = '' end
  return all
end

-- Forgets how far a scope had got, so that it is listed afresh.
local function forget(db, id, scope)
  for _, name in ipairs(source_fields.scoped()) do
    if name ~= 'serial' then sources.set_scoped(db, id, scope, name, false) end
  end
  redis.call('UNLINK', keys.tombstones(db, id, scope), keys.listed(db, id, scope), keys.written(db, id, scope))
end

-- `serial` refuses a call from the scope's earlier life that timed out and is still on its way.
function M.add(db, id, scope, serial)
  redis.call('SADD', keys.scopes(db, id), scope)
  sources.set_scoped(db, id, scope, 'serial', serial)
end

function M.remove(db, id, scope)
  forget(db, id, scope)
  sources.set_scoped(db, id, scope, 'serial', false)
  redis.call('SREM', keys.scopes(db, id), scope)
  redis.call('SREM', keys.probed(db, id), scope)
end

function M.drop_cache(db, id)
  redis.call('UNLINK', keys.heads(db, id), keys.bodies(db, id), keys.cached(db, id), keys.labels(db, id),
    keys.children(db, id), keys.values(db, id), keys.fetched(db, id), keys.fetch_due(db, id),
    keys.fetch_failures(db, id), keys.result(db, id), keys.shards(db, id), keys.shard_keys(db, id))
  for _, scope in ipairs(M.of(db, id)) do forget(db, id, scope) end
end

function M.drop_source(db, id)
  M.drop_cache(db, id)
  redis.call('DEL', keys.source(db, id), keys.scopes(db, id), keys.probed(db, id), keys.trimming(db, id),
    keys.hints(db, id))
  redis.call('SREM', keys.sources(db), id)
end

return M
