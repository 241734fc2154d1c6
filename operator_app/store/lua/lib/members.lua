-- The live processes, and which builds of each controller are in force (G4, G13).
-- A build is a revision together with its declarations. The one that Redis saw first is the older.
local keys = require('keys')
local namespace_changes = require('namespace_changes')
local queue = require('queue')
local rollouts = require('rollouts')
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
  if not other then return true end
  if offer.from_worker ~= other.from_worker then return offer.from_worker end
  if offer.is_outdated ~= other.is_outdated then return other.is_outdated end
  if offer.rank ~= other.rank then return offer.rank > other.rank end
  return offer.build > other.build
end

-- Returns the list of offers for each controller, and whether any informer is alive.
local function collect_offers(db)
  local offers, any_informer = {}, false
  for id, process in pairs(M.all(db)) do
    any_informer = any_informer or process.role == 'informer'
    local rank = M.rank(db, process.build)
    for controller, text in pairs(util.hash(keys.offers(db, id))) do
      offers[controller] = offers[controller] or {}
      table.insert(offers[controller], {
        from_worker = process.role == 'worker', rank = rank, build = process.build, revision = process.revision,
        text = text,
      })
    end
  end
  return offers, any_informer
end

-- Returns the best offer of each standing (see rollouts.lua), and the controller's progress.
local function best_offers(db, controller, offers)
  local best, progress = {}, rollouts.load(db, controller)
  for _, offer in ipairs(offers) do
    offer.standing = rollouts.standing(progress, cjson.decode(offer.text))
    offer.is_outdated = rollouts.is_outdated(progress, offer.revision)
    if is_better(offer, best[offer.standing]) then best[offer.standing] = offer end
  end
  if db.opens_at and best.free and best.free.from_worker and best.free.revision ~= progress.stable then
    redis.call('HSET', keys.stable(db), controller, best.free.revision)
    return best_offers(db, controller, offers)
  end
  return best, progress
end

local function has_same_primaries(a, b)
  return a.primary == b.primary and a.namespaces_id == b.namespaces_id
end

-- `trial` is the one that was in force until now.
local function accept(db, controller, offer, progress, trial)
  local before = specs.get(db, controller)
  -- Until SQL's decisions are back, the newest build is in force, even one that may not serve.
  if not before or rollouts.standing(progress, before) ~= 'free'
      or (before.build ~= offer.build and (offer.from_worker or offer.rank > M.rank(db, before.build))) then
    specs.set(db, controller, offer.text)
  end
  namespace_changes.update(db, controller)
  local spec, last_build = specs.get(db, controller), redis.call('HGET', keys.last_build(db), controller)
  if offer.from_worker then redis.call('HSET', keys.last_build(db), controller, offer.build) end
  local is_new_code = offer.from_worker and last_build and last_build ~= offer.build
  if not before or is_new_code or not has_same_primaries(before, spec) then
    local has_run_some = trial and trial.serving and trial.spec.build == spec.build
    sweeps.wake_all(db, spec, {what = 'new revision'}, has_run_some and keys.moved(db, trial.id) or nil)
  end
end

-- An older build starts no rollout while a newer one has a worker.
local function is_newest(offer, best)
  for _, standing in ipairs({'free', 'candidate'}) do
    local other = best[standing]
    if other and other.from_worker and other.rank > offer.rank then return false end
  end
  return true
end

-- Notes the spec whose rollout should start, and the builds whose processes have to report that they are not ready.
local function note_withheld(db, controller, offers, best, progress)
  if best.arriving and best.arriving.from_worker and is_newest(best.arriving, best) then
    redis.call('HSET', keys.arriving(db), controller, best.arriving.text)
  end
  for _, offer in ipairs(offers) do
    if offer.standing ~= 'free' and (offer.standing ~= 'arriving' or is_newest(offer, best)) then
      local standing = offer.standing == 'candidate' and progress.state or offer.standing
      redis.call('HSET', keys.withheld(db), offer.build, util.pair(controller, standing))
    end
  end
end

local function elect_for(db, controller, offers)
  local best, progress = best_offers(db, controller, offers)
  local spec_before, trial_before = specs.get(db, controller), specs.trial(db, controller)
  local trial = rollouts.wanted_trial(db, progress, trial_before, best.free, best.candidate)
  if trial or trial_before then specs.set_trial(db, controller, trial) end
  accept(db, controller, best.free or rollouts.stand_in(progress, best.candidate or offers[1]), progress, trial_before)
  rollouts.hand_over(db, controller, trial_before, spec_before)
  note_withheld(db, controller, offers, best, progress)
end

-- Puts the best offers for each controller in force, and retires the controllers that nobody offers.
function M.elect(db)
  local offers, any_informer = collect_offers(db)
  for _, controller in ipairs(redis.call('HKEYS', keys.specs(db))) do
    if any_informer and not offers[controller] then
      specs.set(db, controller, nil)
      specs.set_trial(db, controller, nil)
      namespace_changes.update(db, controller)
    end
  end
  redis.call('DEL', keys.arriving(db), keys.withheld(db))
  for controller, own in pairs(offers) do elect_for(db, controller, own) end
  queue.notify_all(db)
end

return M
