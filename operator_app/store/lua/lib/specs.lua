-- The controller specs that are in force (see specs.py), and the switches of their sources (G8).
-- During a rollout a controller has two: the stable one, and the candidate, which has its Trial as `trial` (G13).
local keys = require('keys')
local util = require('util')

local M = {}

-- False for a controller that is not in force.
function M.get(db, controller)
  local spec = db.specs[controller]
  if spec == nil then
    local text = redis.call('HGET', keys.specs(db), controller)
    spec = text and cjson.decode(text)
    db.specs[controller] = spec
  end
  return spec
end

-- The controller's Trial (see rollouts.py), or false.
function M.trial(db, controller)
  if not db.has_trials then return false end
  if db.trials[controller] == nil then
    local text = redis.call('HGET', keys.trials(db), controller)
    local trial = text and cjson.decode(text)
    if trial and trial.text then
      trial.spec = cjson.decode(trial.text)
      trial.spec.trial = trial
    end
    db.trials[controller] = trial
  end
  return db.trials[controller]
end

-- With no `trial`, ends the one that there is.
function M.set_trial(db, controller, trial)
  if trial then
    redis.call('HSET', keys.trials(db), controller, cjson.encode(trial))
  else
    redis.call('HDEL', keys.trials(db), controller)
  end
  db.has_trials = redis.call('EXISTS', keys.trials(db)) == 1
  redis.call('HSET', keys.meta(db), 'has_trials', db.has_trials and 1 or 0)
  db.trials, db.all_specs = {}, nil
end

-- A controller's stable spec, and then its candidate, as far as it has them.
function M.both(db, controller)
  local trial = M.trial(db, controller)
  return {M.get(db, controller) or nil, trial and trial.spec or nil}
end

-- Candidates included.
function M.all(db)
  if not db.all_specs then
    db.all_specs = {}
    for _, controller in ipairs(redis.call('HKEYS', keys.specs(db))) do
      for _, spec in ipairs(M.both(db, controller)) do db.all_specs[#db.all_specs + 1] = spec end
    end
  end
  return db.all_specs
end

-- The one spec that a primary belongs to.
function M.serving(db, controller, key)
  local trial = M.trial(db, controller)
  if trial and trial.serving and redis.call('ZSCORE', keys.moved(db, trial.id), key) then return trial.spec end
  return M.get(db, controller)
end

-- The spec of a run that is under way. It stays the same when the primary moves meanwhile.
function M.of_run(db, controller, record)
  local trial = record and M.trial(db, controller)
  if trial and trial.spec and trial.spec.build == record.build then return trial.spec end
  return M.get(db, controller)
end

-- The name of a spec's queues. No controller's name ends in a plus.
function M.lane(spec)
  return spec.trial and spec.name .. '+' or spec.name
end

-- What is left in the queues of a candidate that serves nothing falls to the stable spec.
function M.of_lane(db, lane)
  if string.sub(lane, -1) ~= '+' then return M.get(db, lane) end
  local controller = string.sub(lane, 1, -2)
  local trial = M.trial(db, controller)
  return trial and trial.serving and trial.spec or M.get(db, controller)
end

-- Puts a spec in force. With no text, retires the controller.
function M.set(db, controller, text)
  if text then
    redis.call('HSET', keys.specs(db), controller, text)
    redis.call('SREM', keys.retired(db), controller)
  else
    redis.call('HDEL', keys.specs(db), controller)
    redis.call('SADD', keys.retired(db), controller)
  end
  db.specs[controller], db.all_specs = nil, nil
end

function M.is_off(db, spec, ref)
  db.off = db.off or util.hash(keys.off(db))
  return db.off[util.pair(spec.name, ref.name)] ~= nil
end

-- The primary source is never held, though a later revision may make a held one its primary.
function M.are_writes_held(db, spec, id)
  if id == spec.primary then return false end
  db.write_holds = db.write_holds or util.hash(keys.write_holds(db))
  for _, ref in ipairs(spec.sources) do
    if ref.id == id and db.write_holds[util.pair(spec.name, ref.name)] then return true end
  end
  return false
end

function M.has_rows(spec)
  return spec.sources[1].type == 'rows'
end

function M.is_stopped(db, spec)
  return M.is_off(db, spec, spec.sources[1])
end

-- The controller's reference to a source, or nil when it has none or has switched it off.
function M.enabled_ref(db, spec, source_id)
  for _, ref in ipairs(spec.sources) do
    if ref.id == source_id then return not M.is_off(db, spec, ref) and ref or nil end
  end
end

return M
