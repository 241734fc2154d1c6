-- The values of an external source. Keys are stored as JSON text, so they cannot hold any separator of ours.
local keys = require('keys')
local sweeps = require('sweeps')
local targets = require('targets')
local util = require('util')

local M = {}

-- All changes to one target share a change id, which lets a run that reads the newest value remove them at once.
function M.change_id(id, target)
  return util.pair(id, target)
end

function M.wake_readers(db, id, target, cause)
  sweeps.wake_subscribers(db, id, target, cause, M.change_id(id, target))
end

-- A false value removes the key.
function M.set(db, id, key, value)
  local values = keys.values(db, id)
  local old = redis.call('HGET', values, key)
  if old == value then return end
  if value then redis.call('HSET', values, key, value) else redis.call('HDEL', values, key) end
  local cause = {what = not value and 'deleted' or old and 'changed' or 'added', source = id, key = cjson.decode(key)}
  M.wake_readers(db, id, targets.ONE .. key, cause)
  -- Readers of the whole source are woken once, however many keys one script changes.
  db.woke_all_readers = db.woke_all_readers or {}
  if not db.woke_all_readers[id] then M.wake_readers(db, id, targets.ALL, cause) end
  db.woke_all_readers[id] = true
end

-- `wanted` holds every value by key.
function M.replace_all(db, id, wanted)
  local stored = util.hash(keys.values(db, id))
  for key in pairs(stored) do
    if not wanted[key] then M.set(db, id, key, false) end
  end
  for key, value in pairs(wanted) do
    if stored[key] ~= value then M.set(db, id, key, value) end
  end
end

return M
