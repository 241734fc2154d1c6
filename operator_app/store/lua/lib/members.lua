-- The live processes, and which build of each controller is in force (G4).
-- A build is a revision together with its declarations. The one that Redis saw first is the older.
local keys = require('keys')
local queue = require('queue')
local sources = require('sources')
local specs = require('specs')
local sweeps = require('sweeps')
local util = require('util')

local M = {}

-- What each process last said of itself (see membership.py), by id.
function M.all(db)
  local found = {}
  for id, text in pairs(util.hash(keys.processes(db))) do found[id] = cjson.decode(text) end
  return found
end

function M.is_member(db, id)
  return redis.call('HEXISTS', keys.processes(db), id) == 1
end

-- Call `elect` afterwards.
function M.remove(db, id)
  redis.call('ZREM', keys.alive(db), id)
  redis.call('HDEL', keys.processes(db), id)
  redis.call('DEL', keys.offers(db, id))
  for _, source_id in ipairs(redis.call('SMEMBERS', keys.sources(db))) do
    if sources.get(db, source_id).holder == id then sources.release(db, source_id) end
  end
end

function M.rank(db, build)
  return tonumber(redis.call('ZSCORE', keys.builds(db), build)) or 0
end

-- A worker's offer wins over an informer's, which is there only so that caches sync before any worker is up.
local function is_better(offer, other)
  if offer.from_worker ~= other.from_worker then return offer.from_worker end
  if offer.rank ~= other.rank then return offer.rank > other.rank end
  return offer.build > other.build
end

-- Returns the best offer for each controller, and whether any informer is alive.
local function best_offers(db)
  local best, any_informer = {}, false
  for id, process in pairs(M.all(db)) do
    any_informer = any_informer or process.role == 'informer'
    local rank = M.rank(db, process.build)
    for controller, text in pairs(util.hash(keys.offers(db, id))) do
      local offer = {from_worker = process.role == 'worker', rank = rank, build = process.build, text = text}
      if not best[controller] or is_better(offer, best[controller]) then best[controller] = offer end
    end
  end
  return best, any_informer
end

local function has_same_primaries(a, b)
  return a.primary == b.primary and table.concat(a.namespaces, ',') == table.concat(b.namespaces, ',')
end

local function accept(db, controller, offer)
  local before = specs.get(db, controller)
  if not before or (before.build ~= offer.build and (offer.from_worker or offer.rank > M.rank(db, before.build))) then
    specs.set(db, controller, offer.text)
  end
  local spec, last_build = specs.get(db, controller), redis.call('HGET', keys.last_build(db), controller)
  if offer.from_worker then redis.call('HSET', keys.last_build(db), controller, offer.build) end
  local is_new_code = offer.from_worker and last_build and last_build ~= offer.build
  if not before or is_new_code or not has_same_primaries(before, spec) then
    sweeps.wake_all(db, spec, {what = 'new revision'})
  end
end

-- Puts the best offer for each controller in force, and retires the controllers that nobody offers.
function M.elect(db)
  local best, any_informer = best_offers(db)
  for _, controller in ipairs(redis.call('HKEYS', keys.specs(db))) do
    if any_informer and not best[controller] then specs.set(db, controller, nil) end
  end
  for controller, offer in pairs(best) do accept(db, controller, offer) end
  queue.notify_all(db)
end

return M
