-- Works out each controller's namespaces from its specs, the switches and the cached Namespaces, and in the same step
-- wakes whoever depends on a change (G4, G14).
local gate = require('gate')
local keys = require('keys')
local leaving = require('leaving')
local namespaces = require('namespaces')
local queue = require('queue')
local sources = require('sources')
local specs = require('specs')
local states = require('states')
local sweeps = require('sweeps')
local util = require('util')

local M = {}

local MAX_NOTED = 100

-- The sets of the namespaces that people have `added`, and of those that they have switched `off`.
local function switches_of(db, controller)
  local added, off = {}, {}
  for field, position in pairs(util.hash(keys.namespace_switches(db))) do
    local owner, namespace = util.split(field)
    if owner == controller then (position == 'on' and added or off)[namespace] = true end
  end
  return {added = added, off = off, toggled = {}}
end

-- The set of those that the code and the settings give a limited spec.
local function declared(db, spec)
  local listed, id, lane = util.to_set(spec.namespaces), spec.namespace_source, specs.lane(spec)
  if id == '' then return listed end
  local names, found = {}, {}
  if sources.get_scoped(db, id, '', 'watermark') then
    for index, key in ipairs(redis.call('ZRANGE', keys.cached(db, id), 0, -1)) do names[index] = string.sub(key, 2) end
    redis.call('HSET', keys.selected(db), lane, spec.namespaces_id)
  else
    -- Half of a list proves nothing, so none leaves until it is complete.
    names = redis.call('SMEMBERS', namespaces.set_of(db, spec))
    if not namespaces.are_known(db, spec) then redis.call('HDEL', keys.selected(db), lane) end
  end
  for _, name in ipairs(names) do found[name] = #spec.namespaces == 0 or listed[name] end
  return found
end

-- Makes a set in Redis equal to `wanted`, and adds the differences to the set `changed`.
local function replace(key, wanted, changed)
  local stored = util.to_set(redis.call('SMEMBERS', key))
  for name in pairs(stored) do
    if not wanted[name] then changed[name] = redis.call('SREM', key, name) end
  end
  for name in pairs(wanted) do
    if not stored[name] then changed[name] = redis.call('SADD', key, name) end
  end
end

local function wake_primaries(db, spec, namespace, what)
  local index = spec.trial and keys.moved(db, spec.trial.id) or keys.cached(db, spec.primary)
  local cause = {what = what, background = true}
  sweeps.start(db, {index = index, prefix = namespace .. '/', controller = spec.name, cause = cause})
end

local function wake_readers(db, controller, namespace)
  local id, target = namespaces.subscription(controller, namespace)
  local cause = {what = 'namespaces changed'}
  sweeps.start(db, {index = keys.readers(db, id), prefix = util.pair(target, ''), cause = cause})
end

local function wake_for(db, spec, namespace)
  local is_watched = namespaces.has(db, spec, namespace)
  if is_watched then wake_primaries(db, spec, namespace, 'namespace joined') end
  -- Waking the record of a primary that is not watched deletes it. A stray is blocked while its namespace is off.
  for _, state in ipairs(is_watched and {'blocked'} or states.all()) do
    sweeps.start(db, {
      index = keys.by_state(db, spec.name, state), prefix = namespace .. '/', controller = spec.name,
      only_missing = true, cause = {background = true},
    })
  end
  wake_readers(db, spec.name, namespace)
  -- A primary's `Ready` waits for the verdict of each controller that watches it.
  for _, peer in ipairs(spec.peers) do
    local other = specs.get(db, peer.name)
    if other then wake_primaries(db, other, namespace, 'namespaces changed') end
  end
end

-- `changed` is a set of namespaces. `is_first` is true if they were not known before.
local function wake_dependents(db, spec, changed, is_first)
  if spec.trial and redis.call('EXISTS', keys.moved(db, spec.trial.id)) == 0 then return end
  for namespace in pairs(changed) do wake_for(db, spec, namespace) end
  wake_readers(db, spec.name, '')
  -- Whoever reads across namespaces may have been waiting for one that has left.
  for _, ref in ipairs(spec.sources) do sweeps.wake_parked(db, ref.id) end
  for _, peer in ipairs(is_first and spec.peers or {}) do
    local other = specs.get(db, peer.name)
    if other then sweeps.wake_all(db, other, {what = 'namespaces changed'}) end
  end
  queue.notify(db, spec.build)
end

local function remember(db, spec, joined, added)
  if not namespaces.is_limited(spec) then return namespaces.remember(db, spec.name, '', namespaces.SYNCED) end
  for name in pairs(joined) do
    -- One that the settings name has to work from the start.
    local level = spec.namespace_source == '' and not added[name] and namespaces.SYNCED or namespaces.JOINED
    if namespaces.has(db, spec, name) then namespaces.remember(db, spec.name, name, level) end
  end
end

-- `switches` has the sets `added`, `off` and `toggled`. Returns the set of the lane's namespaces, if it is limited.
local function update_lane(db, lane, spec, switches)
  local is_limited, was_known = spec and namespaces.is_limited(spec), spec and namespaces.are_known(db, spec)
  local wanted, changed = is_limited and declared(db, spec) or {}, {}
  if not (spec and spec.namespace_source ~= '') then redis.call('HDEL', keys.selected(db), lane) end
  for name in pairs(is_limited and switches.added or {}) do wanted[name] = true end
  for name in pairs(switches.off) do wanted[name] = nil end
  for name in pairs(switches.toggled) do changed[name] = true end
  replace(keys.namespaces(db, lane), wanted, changed)
  db.memberships, db.selected = {}, {}
  if next(changed) then redis.call('HINCRBY', keys.namespace_versions(db), lane, 1) end
  if not spec then return nil end
  remember(db, spec, changed, switches.added)
  local is_first = not was_known and namespaces.are_known(db, spec)
  if next(changed) or is_first then wake_dependents(db, spec, changed, is_first) end
  return is_limited and wanted or nil
end

-- Call after a change of a controller's specs, its switches, or the Namespaces that it selects.
function M.update(db, controller)
  if not db.opens_at then return end
  local both, switches, watched = specs.both(db, controller), switches_of(db, controller), {}
  replace(keys.namespaces_off(db, controller), switches.off, switches.toggled)
  -- The candidate's come first, so that no wake-up takes one of its primaries for unwatched.
  watched[2] = update_lane(db, controller .. '+', both[2], switches)
  watched[1] = update_lane(db, controller, both[1], switches)
  if both[1] then leaving.update(db, both, watched, switches.off) end
end

-- Call after a change of a source's cache.
function M.follow(db, id)
  for _, spec in ipairs(specs.all(db)) do
    if spec.namespace_source == id then M.update(db, spec.name) end
  end
end

-- From then on, whoever reads across namespaces waits for that one, whatever keeps it from syncing.
function M.note_synced(db, spec)
  local new, room = namespaces.never_synced(db, spec.name), MAX_NOTED
  local unsynced = new[1] and gate.unsynced_namespaces(db, spec)
  for _, namespace in ipairs(new) do
    if not unsynced[namespace] and namespaces.has(db, spec, namespace)
        and not namespaces.is_unsaved(db, spec, namespace) then
      if room == 0 or #gate.blockers(db, spec, namespace) > 0 then return end
      namespaces.remember(db, spec.name, namespace, namespaces.SYNCED)
      room = room - 1
    end
  end
end

return M
