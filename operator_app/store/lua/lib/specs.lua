-- The controller specs that are in force (see specs.py), and the switches of their sources (G8).
local keys = require('keys')
local util = require('util')

local M = {}

-- False for a controller that is not in force.
function M.get(db, controller)
  local spec = db.specs[controller]
  if spec == nil then
    local text = redis.call('HGET', keys.specs(db), controller)
    spec = text and cjson.decode(text)
    db.specs[controller] = spec
  end
  return spec
end

function M.all(db)
  if not db.all_specs then
    db.all_specs = {}
    for index, controller in ipairs(redis.call('HKEYS', keys.specs(db))) do
      db.all_specs[index] = M.get(db, controller)
    end
  end
  return db.all_specs
end

-- Puts a spec in force. With no text, retires the controller.
function M.set(db, controller, text)
  if text then
    redis.call('HSET', keys.specs(db), controller, text)
    redis.call('SREM', keys.retired(db), controller)
  else
    redis.call('HDEL', keys.specs(db), controller)
    redis.call('SADD', keys.retired(db), controller)
  end
  db.specs[controller], db.all_specs = nil, nil
end

function M.is_off(db, spec, ref)
  db.off = db.off or util.hash(keys.off(db))
  return db.off[util.pair(spec.name, ref.name)] ~= nil
end

function M.is_stopped(db, spec)
  return M.is_off(db, spec, spec.sources[1])
end

-- The controller's reference to a source, or nil when it has none or has switched it off.
function M.enabled_ref(db, spec, source_id)
  for _, ref in ipairs(spec.sources) do
    if ref.id == source_id then return not M.is_off(db, spec, ref) and ref or nil end
  end
end

-- Whether an object is in one of the controller's namespaces. A cache that it shares may hold others too.
function M.watches(spec, key)
  if #spec.namespaces == 0 then return true end
  local wanted = util.namespace_of(key)
  for _, namespace in ipairs(spec.namespaces) do
    if namespace == wanted then return true end
  end
  return wanted == ''
end

return M
