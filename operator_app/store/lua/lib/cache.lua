-- Changes a source's cache, and in the same step wakes whoever depends on the change (G4).
-- The cache holds the newest version that anyone has seen, from the watch or from the response to a write (G6).
-- `old` and `new` are decoded heads; one of them is missing when an object is added or deleted.
local database = require('database')
local keys = require('keys')
local labels = require('labels')
local namespaces = require('namespaces')
local objects = require('objects')
local queue = require('queue')
local selectors = require('selectors')
local specs = require('specs')
local subscriptions = require('subscriptions')
local sweeps = require('sweeps')
local targets = require('targets')
local util = require('util')

local M = {}

local ORPHANED_SECONDS = 30 * 86400

-- Names one step of an object from a version ('' before it existed) to the next (nil once it is gone).
-- Where only a part is cached, the step starts from that part's content, since versions pass that change nothing.
function M.change_id(id, key, old_version, new_version)
  return id .. '\0' .. key .. '\0' .. old_version .. '\0' .. (new_version or 'gone')
end

-- Whoever only removes a field, or starts a deletion, leaves no trace, so the last manager is an earlier writer.
local function is_traceless(old, new)
  return old and old.uid == new.uid and new.managed_at <= old.managed_at
    and (new.managed_count < old.managed_count or new.deleting ~= old.deleting)
end

-- `writer` is given when a run of ours made the change. Otherwise the object's last field manager is named.
function M.cause(db, id, key, old, new, writer)
  local manager = new and (is_traceless(old, new) and '' or new.manager) or nil
  local controller = manager and string.match(manager, '^operator%-app/(.*)')
  if not writer and (manager == '' or controller and specs.get(db, controller)) then
    -- Our own manager may stand last from long ago, so a change counts as ours only while a run is writing it.
    -- No run announces a status write, so a run that is writing at the time of one is another.
    local is_status = old and old ~= new and old.part_of == '' and old.shape == new.shape
    writer, manager = not is_status and redis.call('GET', keys.writing(db, id, key)) or nil, nil
  end
  return {
    what = not new and 'deleted' or old and old.uid == new.uid and 'changed' or 'added',
    source = id, key = key, writer = writer or (manager ~= '' and manager or nil), by_operator = writer and true or nil,
  }
end

local function wake_as_primary(db, spec, key, old, new, cause, change_id)
  local own = {what = cause.what, source = cause.source, key = key, writer = cause.writer}
  if not new then
    own.gone, own.left_selector = true, spec.selective and objects.is_finalized_by(old, spec) or nil
    return queue.wake(db, spec, key, own)
  end
  local namespace = util.namespace_of(key)
  if namespace ~= '' and objects.is_finalized_by(new, spec) and not (old and objects.is_finalized_by(old, spec)) then
    namespaces.remember(db, spec.name, namespaces.gate_scope(spec, key), namespaces.FINALIZED)
  end
  if old and old.uid == new.uid then
    -- Without the subresource a status write raises the generation, so two controllers would wake each other for ever.
    local only_status = old.shape == new.shape and (old.generation == new.generation or new.observed)
    if spec.status and only_status then return database.count(db, 'filtered', 'status') end
    own.urgent = (new.deleting and not old.deleting) or (old.spec ~= new.spec and not cause.by_operator) or nil
  end
  own.background, own.edited = cause.background, not cause.background or nil
  queue.wake(db, spec, key, own, change_id)
end

local function wake_owner(db, id, owner, cause, change_id)
  local controller, name = util.split(owner)
  local primary = controller and objects.key_of_owner(db, controller, name)
  local spec = primary and specs.serving(db, controller, primary)
  local ref = spec and specs.enabled_ref(db, spec, id)
  if ref and ref.owned and namespaces.watches(db, spec, cause.key) then
    queue.wake(db, spec, primary, cause, change_id)
  end
end

local function wake_list_readers(db, id, key, old, new, cause, change_id)
  local namespace, candidates = util.namespace_of(key), {}
  if old then selectors.add_candidates(db, id, namespace, old.labels, candidates) end
  if new and not (old and old.labels == new.labels) then
    selectors.add_candidates(db, id, namespace, new.labels, candidates)
  end
  for target in pairs(candidates) do
    local _, selector = selectors.parse(target)
    if (old and labels.matches(selector, old.labels)) or (new and labels.matches(selector, new.labels)) then
      sweeps.wake_subscribers(db, id, target, cause, change_id)
    end
  end
end

-- Wakes the object itself where it is a primary, its owner, and its readers.
function M.wake_dependents(db, id, key, old, new, cause)
  local from = not old and '' or old.part_of ~= '' and old.content or old.version
  local change_id = M.change_id(id, key, from, new and new.version)
  local namespace = util.namespace_of(key)
  for _, spec in ipairs(specs.all(db)) do
    local is_watched = namespaces.has(db, spec, namespace)
    if not is_watched and specs.enabled_ref(db, spec, id) then cause.unwatched = namespace end
    -- No list will show that a primary left the selector while its namespace was switched off, so it is noted now.
    local is_of_interest = is_watched or (not new and namespaces.is_off(db, spec, namespace))
    if spec.primary == id and is_of_interest and specs.serving(db, spec.name, key) == spec then
      wake_as_primary(db, spec, key, old, new, cause, change_id)
    end
  end
  if old then wake_owner(db, id, old.owner, cause, change_id) end
  if new and not (old and old.owner == new.owner) then wake_owner(db, id, new.owner, cause, change_id) end
  if subscriptions.has_any(db, id, targets.ONE) then
    sweeps.wake_subscribers(db, id, targets.ONE .. key, cause, change_id)
  end
  if subscriptions.has_any(db, id, targets.LIST) then wake_list_readers(db, id, key, old, new, cause, change_id) end
end

-- `background` puts the wake-ups behind live changes.
function M.put(db, id, key, old, new, head_text, body, writer, background)
  -- The garbage collector removes the only sign of --cascade=orphan within moments, often before a run can look.
  if new.orphaning then redis.call('SET', keys.orphaned(db, new.uid), 1, 'EX', ORPHANED_SECONDS) end
  objects.store(db, id, key, old, new, head_text, body)
  if old and old.content == new.content then return end -- The change is outside the part that is cached.
  local cause = M.cause(db, id, key, old, new, writer)
  cause.background = background
  M.wake_dependents(db, id, key, old, new, cause)
end

function M.remove(db, id, key, old, writer)
  objects.delete(db, id, key, old)
  M.wake_dependents(db, id, key, old, nil, M.cause(db, id, key, old, nil, writer))
end

return M
