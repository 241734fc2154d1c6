-- The namespaces that have left a controller, and may still hold its finalizers (G14). namespaces.py declares Leaving.
-- The holder of the primary source lists each one once. It is forgotten when the primaries found there are released.
local gate = require('gate')
local keys = require('keys')
local namespaces = require('namespaces')
local sources = require('sources')
local specs = require('specs')
local states = require('states')
local util = require('util')

local M = {}

function M.get(db, controller, namespace)
  local text = redis.call('HGET', keys.leaving(db, controller), namespace)
  return text and cjson.decode(text)
end

function M.set(db, controller, namespace, entry)
  redis.call('HSET', keys.leaving(db, controller), namespace, cjson.encode(entry))
end

function M.all(db, controller)
  local entries = util.hash(keys.leaving(db, controller))
  for namespace, text in pairs(entries) do entries[namespace] = cjson.decode(text) end
  return entries
end

function M.forget(db, controller, namespace)
  redis.call('HDEL', keys.leaving(db, controller), namespace)
  redis.call('ZREM', keys.remembered(db, controller), namespace)
  namespaces.mark_unsaved(db, controller, namespace)
end

-- `both` are a controller's specs, and `watched` has the set of namespaces of each one that is limited.
function M.update(db, both, watched, off)
  local controller, are_known = both[1].name, true
  for side, spec in ipairs(both) do
    if not watched[side] then return redis.call('DEL', keys.leaving(db, controller)) end
    are_known = are_known and namespaces.are_known(db, spec)
  end
  local entries = util.hash(keys.leaving(db, controller))
  for _, namespace in ipairs(redis.call('ZRANGE', keys.remembered(db, controller), 0, -1)) do
    if off[namespace] or watched[1][namespace] or (watched[2] and watched[2][namespace]) then
      if entries[namespace] then redis.call('HDEL', keys.leaving(db, controller), namespace) end
    elseif are_known and not entries[namespace] then
      local stamp = redis.call('HINCRBY', keys.meta(db), 'stamp', 1)
      M.set(db, controller, namespace, {stamp = stamp, state = 'waiting'})
    end
  end
end

-- A run that was under way may yet add a finalizer, which a list would miss.
local function has_run(db, spec, namespace)
  local prefix = namespace == '' and '' or namespace .. '/'
  for _, key in ipairs(util.range(keys.by_state(db, spec.name, 'running'), prefix)) do
    if not namespaces.watches(db, spec, key) then return true end
  end
  return false
end

-- Appends to `due` a Search (see namespaces.py) for each namespace that is to be listed now.
function M.add_searches(db, spec, due)
  local entries = namespaces.is_limited(spec) and M.all(db, spec.name) or {}
  if not next(entries) or not gate.is_open(db) or specs.is_stopped(db, spec) then return end
  -- After an outage, the cached Namespaces may be from before one came back.
  if spec.namespace_source ~= '' and not sources.readiness(db, spec.namespace_source, spec, '') then return end
  for namespace, entry in pairs(entries) do
    if entry.state == 'waiting' and not has_run(db, spec, namespace) then
      local has_no_finalizers = specs.has_rows(spec) or sources.get(db, spec.primary).state == 'absent'
      entry.state = has_no_finalizers and 'releasing' or 'searching'
      M.set(db, spec.name, namespace, entry)
    end
    if entry.state == 'searching' then
      local had_finalizers = namespaces.level(db, spec.name, namespace) == namespaces.FINALIZED
      due[#due + 1] = {spec.name, namespace, entry.stamp, had_finalizers}
    end
  end
end

local function has_records(db, controller, namespace)
  for _, state in ipairs(states.all()) do
    if util.count_range(keys.by_state(db, controller, state), namespace .. '/') > 0 then return true end
  end
  return false
end

function M.forget_released(db, controller)
  for namespace, entry in pairs(M.all(db, controller)) do
    if entry.state == 'releasing' and (namespace == '' or not has_records(db, controller, namespace)) then
      M.forget(db, controller, namespace)
    end
  end
end

return M
