-- The state of each source (see sources.py): who holds it, and which of its scopes are synced (G1).
local database = require('database')
local keys = require('keys')
local specs = require('specs')
local util = require('util')

local M = {}

function M.get(db, id)
  local source = db.sources[id]
  if not source then
    source = util.hash(keys.source(db, id))
    db.sources[id] = source
  end
  return source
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

-- Each scope has its own state, error, watermark, listing and serial. With no scope, the field is the whole source's.
function M.field(name, scope)
  return scope and name .. ':' .. scope or name
end

function M.get_scoped(db, id, scope, name)
  return M.get(db, id)[M.field(name, scope)]
end

function M.set_scoped(db, id, scope, name, value)
  M.set(db, id, M.field(name, scope), value)
end

-- Calls `visit(name, scope, value)` for each field. It may remove that field.
function M.each_field(db, id, visit)
  for field, value in pairs(M.get(db, id)) do
    local name, scope = string.match(field, '^([^:]*):(.*)$')
    visit(name or field, scope, value)
  end
end

-- The scope that holds an object: its namespace, or '' when the source watches the whole cluster.
function M.scope_of(db, id, key)
  return M.get(db, id).scopes == '' and '' or util.namespace_of(key)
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
  if caller.serial < (tonumber(M.get_scoped(db, id, caller.scope, 'serial')) or 0) then database.fence() end
  M.set_scoped(db, id, caller.scope, 'serial', caller.serial)
end

-- 'synced', 'absent' (the kind is not served) or false, for a controller that watches `namespaces`.
-- The namespace '' asks about all of them.
function M.readiness(db, id, namespaces, namespace)
  if not M.is_held(db, id) then return false end
  local state = M.get(db, id).state
  if state == 'absent' then return 'absent' end
  if state ~= 'active' then return false end
  if M.get_scoped(db, id, '', 'state') == 'synced' then return 'synced' end
  if #namespaces == 0 then return false end
  for _, scope in ipairs(namespace == '' and namespaces or {namespace}) do
    if M.get_scoped(db, id, scope, 'state') ~= 'synced' then return false end
  end
  return 'synced'
end

-- Whether an on-demand source is not watched, and a look through all of `namespaces` found no child there.
function M.is_idle_and_childless(db, id, namespaces)
  local source = M.get(db, id)
  if source.state ~= 'idle' or not source.probed then return false end
  if source.scopes == '' then return true end
  for _, namespace in ipairs(namespaces) do
    if not string.find(',' .. source.scopes .. ',', ',' .. namespace .. ',', 1, true) then return false end
  end
  return #namespaces > 0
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
