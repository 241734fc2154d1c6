-- A person or a program asks for something to happen now.
-- args: one of  reconcile: {controller, key, writer}      retry: {controller, writer}
--               relist: a source id                       refresh: a source id
--               forget: {controller, namespace}, for one that has left
-- Returns 1, or 0 when there is no such primary, source or namespace.
local database = require('database')
local keys = require('keys')
local leaving = require('leaving')
local queue = require('queue')
local records = require('records')
local sources = require('sources')
local specs = require('specs')
local states = require('states')
local sweeps = require('sweeps')

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
if args.reconcile then
  local spec, key = specs.get(db, args.reconcile.controller), args.reconcile.key
  if not (spec and records.load(db, spec.name, key)) then return 0 end
  queue.wake(db, spec, key, {what = 'requested', writer = args.reconcile.writer, urgent = true, forced = true})
  return 1
end
if args.forget then
  local controller, namespace = args.forget.controller, args.forget.namespace
  if not leaving.get(db, controller, namespace) then return 0 end
  leaving.forget(db, controller, namespace)
  for _, state in ipairs(namespace ~= '' and states.all() or {}) do
    sweeps.start(db, {
      index = keys.by_state(db, controller, state), prefix = namespace .. '/', controller = controller,
      only_missing = true, cause = {abandoned = true, urgent = true},
    })
  end
  return 1
end
if args.retry then
  local controller = args.retry.controller
  for _, state in ipairs({'retrying', 'stalled'}) do
    local cause = {what = 'requested', writer = args.retry.writer, urgent = true, background = true}
    local index = keys.by_state(db, controller, state)
    sweeps.start(db, {index = index, prefix = '', controller = controller, cause = cause})
  end
  return 1
end
-- A polled source has a cache for each revision with a rollout, and their ids start with its own.
local wanted, found = args.relist or args.refresh, 0
for _, id in ipairs(redis.call('SMEMBERS', keys.sources(db))) do
  if id == wanted or (args.refresh and string.sub(id, 1, #wanted) == wanted) then
    sources.set(db, id, args.relist and 'relist' or 'refresh', db.now)
    found = 1
  end
end
return found
