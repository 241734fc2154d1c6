-- Counts each source's events, and how many of them woke a primary, so that people can see which one to narrow.
local keys = require('keys')

local M = {}

local SLOT, SLOTS_PER_MINUTE = 10000, 6

local function add(counts, field, amount)
  counts[field] = (counts[field] or 0) + amount
end

-- Call `save` afterwards. A namespace's field starts with a slash.
function M.note(db, id, has_woken, namespace)
  db.traffic = db.traffic or {}
  local counts = db.traffic[id] or {}
  db.traffic[id] = counts
  add(counts, 'events', 1)
  if has_woken then add(counts, 'woke', 1) end
  if namespace and namespace ~= '' then add(counts, '/' .. namespace, 1) end
end

function M.save(db)
  for id, counts in pairs(db.traffic or {}) do
    local key = keys.traffic(db, id, math.floor(db.now / SLOT))
    for field, amount in pairs(counts) do redis.call('HINCRBY', key, field, amount) end
    redis.call('PEXPIRE', key, SLOT * (SLOTS_PER_MINUTE + 1))
  end
  db.traffic = nil
end

-- The counts of the last minute, by field. The oldest slot counts as far as it lies inside that minute.
function M.last_minute(db, id, by_namespace)
  local counts, slot = {}, math.floor(db.now / SLOT)
  for age = 0, SLOTS_PER_MINUTE do
    local key, share = keys.traffic(db, id, slot - age), age < SLOTS_PER_MINUTE and 1 or 1 - db.now % SLOT / SLOT
    local fields = by_namespace and redis.call('HKEYS', key) or {'events', 'woke'}
    for _, field in ipairs(fields) do add(counts, field, share * (redis.call('HGET', key, field) or 0)) end
  end
  return counts
end

return M
