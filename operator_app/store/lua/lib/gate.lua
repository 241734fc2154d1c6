-- Whether a controller may run now (G1, G8, G9). Claims and the console both ask here, so they cannot disagree.
local keys = require('keys')
local namespaces = require('namespaces')
local sources = require('sources')
local specs = require('specs')

local M = {}

-- False until SQL's decisions are back and old runs have had time to end, and while another format is at work.
function M.is_open(db)
  return db.opens_at ~= nil and db.opens_at <= db.now and not db.waiting_for
end

-- The names of the sources that keep this controller's primaries in `scope` from running.
function M.blockers(db, spec, scope)
  local names = {}
  for index, ref in ipairs(spec.sources) do
    if specs.is_off(db, spec, ref) then
      if index == 1 then names[#names + 1] = ref.name end
    elseif ref.gated and sources.readiness(db, ref.id, spec, scope) ~= 'synced' then
      names[#names + 1] = ref.name
    end
  end
  return names
end

-- The set of a limited spec's namespaces that have a blocker of their own. All others have the same blockers.
function M.unsynced_namespaces(db, spec)
  local found = {}
  for _, ref in ipairs(spec.sources) do
    if ref.gated and not specs.is_off(db, spec, ref) and sources.get(db, ref.id).by_namespace then
      for _, scope in ipairs(redis.call('SDIFF', namespaces.set_of(db, spec), keys.synced(db, ref.id))) do
        found[scope] = true
      end
    end
  end
  return found
end

function M.admits(db, spec, scope, queue)
  if not M.is_open(db) or specs.is_stopped(db, spec) or not namespaces.are_known(db, spec) then return false end
  -- A deletion needs only the primary's own source, so a broken source of children cannot strand a finalizer.
  -- In a namespace that has left it needs none, since such a run asks the API server.
  -- A row has no finalizer to strand, and only the caches know its children.
  if queue == 'leaving' and not specs.has_rows(spec) then
    return sources.readiness(db, spec.primary, spec, scope) ~= false or not namespaces.has(db, spec, scope)
  end
  return #M.blockers(db, spec, scope) == 0 and not namespaces.is_unsaved(db, spec, scope)
end

-- Whether a primary is queued, but held back by the gate.
function M.blocks(db, spec, record)
  if record.state ~= 'queued' or not record.queue then return false end
  local question = table.concat({spec.name, spec.build, record.scope, record.queue}, '\0')
  db.blocked = db.blocked or {}
  if db.blocked[question] == nil then db.blocked[question] = not M.admits(db, spec, record.scope, record.queue) end
  return db.blocked[question]
end

return M
