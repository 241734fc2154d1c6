-- A person or a program asks for something to happen now.
-- args: one of  reconcile: {controller, key, writer}      relist: a source id      refresh: a source id
-- Returns 1, or 0 when there is no such primary or source.
local database = require('database')
local keys = require('keys')
local queue = require('queue')
local records = require('records')
local sources = require('sources')
local specs = require('specs')

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
if args.reconcile then
  local spec, key = specs.get(db, args.reconcile.controller), args.reconcile.key
  if not (spec and records.load(db, spec.name, key)) then return 0 end
  queue.wake(db, spec, key, {what = 'requested', writer = args.reconcile.writer, urgent = true, forced = true})
  return 1
end
local id = args.relist or args.refresh
if redis.call('SISMEMBER', keys.sources(db), id) == 0 then return 0 end
sources.set(db, id, args.relist and 'relist' or 'refresh', db.now)
return 1
