-- Which namespaces a controller watches (G14). namespace_changes.lua keeps these sets up to date.
-- A spec is limited if OPERATOR_NAMESPACES or a selector applies to it. Any other has all that are not switched off.
local keys = require('keys')
local specs = require('specs')
local targets = require('targets')
local util = require('util')

local M = {}

-- How far a namespace has got with a controller. namespaces.py declares these as Level.
M.JOINED, M.SYNCED, M.FINALIZED = 0, 1, 2

local function is_in(db, set, namespace)
  local question = set .. '\0' .. namespace
  if db.memberships[question] == nil then db.memberships[question] = redis.call('SISMEMBER', set, namespace) == 1 end
  return db.memberships[question]
end

function M.is_limited(spec)
  return spec.namespaces_id ~= ''
end

-- The name of the set that holds a limited spec's namespaces.
function M.set_of(db, spec)
  return keys.namespaces(db, specs.lane(spec))
end

-- False until the switches are back from SQL, and the Namespaces that match the selector have been listed.
function M.are_known(db, spec)
  if not db.opens_at or spec.namespace_source == '' then return db.opens_at ~= nil or not M.is_limited(spec) end
  local lane = specs.lane(spec)
  db.selected[lane] = db.selected[lane] or redis.call('HGET', keys.selected(db), lane)
  return db.selected[lane] == spec.namespaces_id
end

function M.is_off(db, spec, namespace)
  return db.has_namespaces_off and is_in(db, keys.namespaces_off(db, spec.name), namespace)
end

function M.is_any_off(db, spec)
  return db.has_namespaces_off and redis.call('EXISTS', keys.namespaces_off(db, spec.name)) == 1
end

-- Cluster-scoped objects have the namespace '', which every controller watches.
function M.has(db, spec, namespace)
  if namespace == '' then return true end
  if M.is_limited(spec) then return is_in(db, M.set_of(db, spec), namespace) end
  return not M.is_off(db, spec, namespace)
end

-- Whether an object is in one of the controller's namespaces. A cache that it shares may hold others too.
function M.watches(db, spec, key)
  return M.has(db, spec, util.namespace_of(key))
end

-- The scope of the gate that a primary has to pass.
function M.gate_scope(spec, key)
  return M.is_limited(spec) and util.namespace_of(key) or ''
end

-- Changes whenever the spec's namespaces do.
function M.version(db, spec)
  return db.epoch .. ':' .. (redis.call('HGET', keys.namespace_versions(db), specs.lane(spec)) or 0)
end

-- The id and target of the subscription to whether a controller watches a namespace, or with '' to any change.
-- The id is no source's, and sorts after theirs.
function M.subscription(controller, namespace)
  return '~' .. controller, targets.ONE .. namespace
end

function M.mark_unsaved(db, controller, namespace)
  local stamp = redis.call('HINCRBY', keys.meta(db), 'stamp', 1)
  redis.call('HSET', keys.unsaved_namespaces(db), util.pair(controller, namespace), stamp)
end

-- A level only rises. Here the namespace '' stands for a watch of the whole cluster.
function M.remember(db, controller, namespace, level)
  if redis.call('ZADD', keys.remembered(db, controller), 'GT', 'CH', level, namespace) == 1 then
    M.mark_unsaved(db, controller, namespace)
  end
end

function M.level(db, controller, namespace)
  return tonumber(redis.call('ZSCORE', keys.remembered(db, controller), namespace))
end

-- If Redis were lost now, nothing would recall that the namespace has joined. So it must not get a finalizer yet.
function M.is_unsaved(db, spec, namespace)
  return namespace ~= '' and redis.call('HEXISTS', keys.unsaved_namespaces(db), util.pair(spec.name, namespace)) == 1
    and M.level(db, spec.name, namespace) == M.JOINED
end

-- Those that have joined and have never been synced. Some may have left again.
function M.never_synced(db, controller)
  return redis.call('ZRANGEBYSCORE', keys.remembered(db, controller), M.JOINED, M.JOINED)
end

-- Returns a Namespaces (see namespaces.py).
function M.describe(db, spec)
  local is_limited = M.is_limited(spec)
  return {
    watched = is_limited and redis.call('SMEMBERS', M.set_of(db, spec)) or nil,
    off = db.has_namespaces_off and redis.call('SMEMBERS', keys.namespaces_off(db, spec.name)) or nil,
    new = is_limited and M.never_synced(db, spec.name) or nil, version = M.version(db, spec),
  }
end

return M
