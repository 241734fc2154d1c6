#!lua flags=no-writes
-- Tells how some primaries stand for the candidate of a rollout (G13). args: epoch, controller, rollout, keys.
-- Returns a Surveyed (see rollouts.py) for each key, or nothing if that candidate is no longer in force.
local database = require('database')
local gate = require('gate')
local keys = require('keys')
local namespaces = require('namespaces')
local objects = require('objects')
local queue = require('queue')
local records = require('records')
local specs = require('specs')

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
local trial = specs.trial(db, args.controller)
if not (db.epoch == args.epoch and trial and trial.id == args.rollout and trial.spec) then return end
local spec, stable, admits = trial.spec, specs.get(db, args.controller), {}

local function standing(key, record)
  local head = objects.primary_head(db, spec, key)
  if not head then return 'unknown' end
  if head.deleting or queue.is_paused(db, spec, key, head) then return 'left out' end
  local scope = namespaces.gate_scope(spec, key)
  if admits[scope] == nil then admits[scope] = gate.admits(db, spec, scope, 'live') end
  return admits[scope] and record.state ~= 'blocked' and 'counted' or 'blocked'
end

local reply = {}
for index, key in ipairs(args.keys) do
  local record = records.load(db, spec.name, key) or {}
  reply[index] = {
    key = key, standing = standing(key, record), moved = redis.call('ZSCORE', keys.moved(db, trial.id), key) ~= false,
    trouble_before = record.troubles and record.troubles[stable.revision] or '', message = record.message or '',
  }
end
return cjson.encode(reply)
