#!lua flags=no-writes
-- Describes some primaries, for people. args: controller, keys, detail (adds history, reads and children).
-- Returns for each key a PrimaryState (see views.py) as JSON, or '' where there is no record.
local database = require('database')
local fights = require('fights')
local gate = require('gate')
local keys = require('keys')
local objects = require('objects')
local records = require('records')
local specs = require('specs')
local subscriptions = require('subscriptions')

local MAX_SHOWN = 200

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])

local function describe(spec, key, record)
  local head = objects.primary_head(db, spec, key)
  record.memo, record.token, record.unacknowledged = nil, nil, nil
  local state = {record = record, now = db.now, gated = gate.blocks(db, spec, record), annotated = head and head.paused}
  state.moved, state.rival = spec.trial ~= nil, fights.rival(db, spec.name, key, record)
  state.holds_up_deletion = head and objects.holds_up_deletion(head, spec)
  if args.detail then
    state.history = redis.call('LRANGE', keys.history(db, spec.name, key), 0, -1)
    state.reads = subscriptions.of(db, spec.name, key, MAX_SHOWN)
    state.spec, state.children = spec.trial and spec.trial.text, {} -- The reads name the candidate's sources.
    for _, ref in ipairs(spec.sources) do
      if ref.owned then state.children[ref.name] = objects.children(db, spec, key, ref.id, nil, MAX_SHOWN) end
    end
  end
  return cjson.encode(state)
end

local reply = {}
for index, key in ipairs(args.keys) do
  local spec = specs.serving(db, args.controller, key)
  local record = spec and records.load(db, spec.name, key)
  reply[index] = record and describe(spec, key, record) or ''
end
return reply
