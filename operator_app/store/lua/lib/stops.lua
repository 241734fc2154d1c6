-- What keeps a run that is under way from deleting: a pause, a switch, or another revision (G8). And what keeps it
-- from a namespace that has left (G14).
local namespaces = require('namespaces')
local objects = require('objects')
local queue = require('queue')
local records = require('records')
local specs = require('specs')
local util = require('util')

local M = {}

local function was_off(record, ref)
  return record.off_before ~= nil and record.off_before[ref.name] ~= nil
end

-- Call at the claim. A source that is off by then stops no delete, unless it has stopped an earlier run.
function M.note_start(db, spec, record)
  local off = {}
  for _, ref in ipairs(spec.sources) do
    if specs.is_off(db, spec, ref) and (not record.switch_stopped or was_off(record, ref)) then off[ref.name] = true end
  end
  record.build, record.off_before = spec.build, next(off) and off or nil
end

-- Why the run may delete nothing at all, or nil. Each of these wakes the primary when it ends.
function M.check_run(db, spec, key, record)
  if specs.is_stopped(db, spec) then return spec.sources[1].name .. ' was switched off' end
  if queue.is_paused(db, spec, key, objects.primary_head(db, spec, key)) then return 'it was paused' end
  local serving = specs.serving(db, spec.name, key)
  if record.build ~= serving.build then
    -- If the other revision goes again before it has a worker, nothing else would wake the primary.
    queue.wake(db, spec, key, {what = 'new revision'})
    return 'the revision ' .. serving.revision .. ' took over'
  end
end

-- Why the run may not delete an object of the source `id`, or nil. Deleting a primary deletes its children too.
function M.check_source(db, spec, key, record, id)
  for _, ref in ipairs(spec.sources) do
    local is_affected = ref.id == id or (ref.owned and id == spec.primary)
    if is_affected and specs.is_off(db, spec, ref) and not was_off(record, ref) then
      record.switch_stopped = true
      records.save(db, spec.name, key, record)
      return ref.name .. ' was switched off'
    end
  end
end

-- The reply for a run that may not touch `namespace`, or with '' anything at all. Otherwise nil.
function M.check_namespace(db, spec, key, record, namespace)
  local own = util.namespace_of(key)
  local may_release = record.namespace_left and not namespaces.is_off(db, spec, own)
  if not (may_release or namespaces.has(db, spec, own)) then return {'left'} end
  if namespace == own or namespaces.has(db, spec, namespace) then return nil end
  queue.wake(db, spec, key, {what = 'namespaces changed'})
  return {'outside', namespace}
end

return M
