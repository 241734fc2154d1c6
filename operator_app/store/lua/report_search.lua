-- The holder of a primary source says what it has found in a namespace that has left (G14).
-- args: source, token, serial; controller, namespace and stamp, of a Search (see namespaces.py); and one of
--   strays: the keys of some primaries that have the controller's finalizer
--   error: why the list failed      done: true
local database = require('database')
local leaving = require('leaving')
local namespace_changes = require('namespace_changes')
local namespaces = require('namespaces')
local queue = require('queue')
local sources = require('sources')
local specs = require('specs')
local util = require('util')

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
sources.require_holder(db, args)
local controller, namespace = args.controller, args.namespace
local entry = specs.get(db, controller) and leaving.get(db, controller, namespace)
if not (entry and entry.stamp == args.stamp) then return end -- It has come back meanwhile.

for _, key in ipairs(args.strays or {}) do
  if namespace == '' then
    -- The whole cluster has left. Each namespace that turns out to have finalizers then leaves by itself.
    namespaces.remember(db, controller, util.namespace_of(key), namespaces.FINALIZED)
  else
    queue.wake(db, specs.serving(db, controller, key), key, {what = 'namespace left', left_selector = true})
  end
end
entry.error, entry.state = args.error, args.done and 'releasing' or entry.state
leaving.set(db, controller, namespace, entry)
if args.done and namespace == '' then namespace_changes.update(db, controller) end
