-- The state of each source (see sources.py): who holds it, and which of its scopes are synced (G1).
local database = require('database')
local keys = require('keys')
local namespaces = require('namespaces')
local source_fields = require('source_fields')
local specs = require('specs')
local util = require('util')

local M = {}

local function load(db, id, source, fields)
  for index, value in ipairs(redis.call('HMGET', keys.source(db, id), unpack(fields))) do
    source[fields[index]] = value or nil
  end
end

-- Each scope has its own state, error, watermark, listing and serial. With no scope, the field is the whole source's.
function M.field(name, scope)
  return scope and name .. ':' .. scope or name
end

-- The whole source's fields, those of the scope '', and those of each namespace that this script has asked about.
-- A source may have thousands of namespaces, so the others are left in Redis.
function M.get(db, id)
  local source = db.sources[id]
  if not source then
    source = {}
    db.sources[id], db.loaded_scopes[id] = source, {[''] = true}
    load(db, id, source, source_fields.unscoped())
  end
  return source
end

-- With every scope's fields.
function M.get_whole(db, id)
  db.sources[id], db.loaded_scopes[id] = util.hash(keys.source(db, id)), true
  return db.sources[id]
end

-- A false or nil value removes the field.
function M.set(db, id, field, value)
  M.get(db, id)[field] = value or nil
  if value then
    redis.call('HSET', keys.source(db, id), field, value)
  else
    redis.call('HDEL', keys.source(db, id), field)
  end
end

function M.get_scoped(db, id, scope, name)
  local source, loaded = M.get(db, id), db.loaded_scopes[id]
  if scope and loaded ~= true and not loaded[scope] then
    local fields = source_fields.scoped()
    for index, field in ipairs(fields) do fields[index] = M.field(field, scope) end
    load(db, id, source, fields)
    loaded[scope] = true
  end
  return source[M.field(name, scope)]
end

function M.set_scoped(db, id, scope, name, value)
  if scope and name == 'state' then
    redis.call(value == 'synced' and 'SADD' or 'SREM', keys.synced(db, id), scope)
    redis.call(value == 'failing' and 'SADD' or 'SREM', keys.failing(db, id), scope)
  end
  M.set(db, id, M.field(name, scope), value)
end

-- The scope that holds an object: its namespace, or '' when the source watches the whole cluster.
function M.scope_of(db, id, key)
  return M.get(db, id).by_namespace and util.namespace_of(key) or ''
end

function M.is_held(db, id)
  local holder = M.get(db, id).holder
  if not holder then return false end
  if db.live_holders[holder] == nil then db.live_holders[holder] = database.is_alive(db, holder) end
  return db.live_holders[holder]
end

function M.release(db, id)
  M.set(db, id, 'holder', false)
  M.set(db, id, 'token', false)
end

-- Refuses an informer that has lost the source, and a call that timed out and arrives after a later one (G4).
-- caller: {source, token, serial, scope}
function M.require_holder(db, caller)
  local id = caller.source
  if M.get(db, id).token ~= caller.token or not M.is_held(db, id) then database.fence() end
  local serial = tonumber(M.get_scoped(db, id, caller.scope, 'serial'))
  if not serial or caller.serial < serial then database.fence() end -- A scope that has left has none.
  M.set_scoped(db, id, caller.scope, 'serial', caller.serial)
end

-- A namespace whose Role has yet to arrive holds up no other (G14). No run can have relied on what is in it.
local function is_awaiting_role(db, id, spec, scope)
  return M.get_scoped(db, id, scope, 'forbidden') and namespaces.level(db, spec.name, scope) == namespaces.JOINED
end

-- 'synced', 'absent' (the kind is not served) or false. The namespace '' asks about all of the spec's.
function M.readiness(db, id, spec, namespace)
  if not M.is_held(db, id) then return false end
  local source = M.get(db, id)
  if source.state == 'absent' then return 'absent' end
  if source.state ~= 'active' then return false end
  if not source.by_namespace then return M.get_scoped(db, id, '', 'state') == 'synced' and 'synced' end
  if not namespaces.is_limited(spec) then return false end
  if namespace ~= '' then return M.get_scoped(db, id, namespace, 'state') == 'synced' and 'synced' end
  if not namespaces.are_known(db, spec) then return false end
  for _, scope in ipairs(redis.call('SDIFF', namespaces.set_of(db, spec), keys.synced(db, id))) do
    if not is_awaiting_role(db, id, spec, scope) then return false end
  end
  return 'synced'
end

-- Whether an on-demand source is not watched, and a look through all of the spec's namespaces found no child there.
function M.is_idle_and_childless(db, id, spec)
  local source = M.get(db, id)
  if source.state ~= 'idle' then return false end
  if not source.by_namespace then return redis.call('SISMEMBER', keys.probed(db, id), '') == 1 end
  return namespaces.is_limited(spec) and #redis.call('SDIFF', namespaces.set_of(db, spec), keys.probed(db, id)) == 0
end

-- Whether some controller needs this source's cache now.
function M.is_wanted(db, id)
  for _, spec in ipairs(specs.all(db)) do
    local ref = specs.enabled_ref(db, spec, id)
    if ref and (not ref.on_demand
        or redis.call('EXISTS', keys.readers(db, id)) == 1
        or util.count_range(keys.children(db, id), util.pair(spec.name, '')) > 0) then
      return true
    end
  end
  return false
end

return M
