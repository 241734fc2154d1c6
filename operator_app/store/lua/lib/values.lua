-- The values of an external source. Keys are stored as JSON text, so they cannot hold any separator of ours.
local keys = require('keys')
local subscriptions = require('subscriptions')
local sweeps = require('sweeps')
local targets = require('targets')
local traffic = require('traffic')
local util = require('util')

local M = {}

-- All changes to one target share a change id, which lets a run that reads the newest value remove them at once.
function M.change_id(id, target)
  return util.pair(id, target)
end

function M.wake_readers(db, id, target, cause)
  sweeps.wake_subscribers(db, id, target, cause, M.change_id(id, target))
end

-- A false value removes the key. Call traffic.save afterwards.
function M.set(db, id, key, value)
  local values = keys.values(db, id)
  local old = redis.call('HGET', values, key)
  if old == value then return end
  if value then redis.call('HSET', values, key, value) else redis.call('HDEL', values, key) end
  -- Readers of the whole source are woken once, however many keys one script changes.
  db.woke_all_readers = db.woke_all_readers or {}
  local wakes_one, wakes_all = subscriptions.has_any(db, id, targets.ONE), db.woke_all_readers[id] == nil
  local wakes = db.wakes
  if wakes_one or wakes_all then
    local cause = {what = not value and 'deleted' or old and 'changed' or 'added', source = id, key = cjson.decode(key)}
    if wakes_all then
      M.wake_readers(db, id, targets.ALL, cause)
      db.woke_all_readers[id] = db.wakes > wakes
    end
    if wakes_one then M.wake_readers(db, id, targets.ONE .. key, cause) end
  end
  traffic.note(db, id, db.wakes > wakes or db.woke_all_readers[id])
end

return M
