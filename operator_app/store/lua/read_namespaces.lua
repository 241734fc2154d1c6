-- Tells a run whether its controller watches a namespace, and subscribes to a change of that in the same step (G4).
-- args: controller, key, token, results (see lib/writes.lua), and namespace, which is '' to ask about all.
-- Returns {'parked'}, or {'ok', subscription, Namespaces (see namespaces.py) as JSON}.
local database = require('database')
local namespaces = require('namespaces')
local records = require('records')
local subscriptions = require('subscriptions')
local writes = require('writes')

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
writes.store_results(db, args, ARGV)
local spec, record = records.require_lease(db, args)
local namespace = args.namespace
if not namespaces.are_known(db, spec) then
  records.park(db, spec.name, args.key, record, spec.namespace_source, 'sync')
  return {'parked'}
end

local found = namespace == '' and namespaces.describe(db, spec) or {
  watched = namespaces.has(db, spec, namespace) and {namespace} or {},
  off = namespaces.is_off(db, spec, namespace) and {namespace} or nil,
}
local id, target = namespaces.subscription(spec.name, namespace)
return {'ok', subscriptions.add(db, spec.name, args.key, id, target), cjson.encode(found)}
