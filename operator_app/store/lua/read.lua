-- Reads objects for a run. The read and its subscription are one step, so no change falls between them (G4).
-- args: controller, key, token, results (see lib/writes.lua), source, and one of
--   object: a key                 selector, namespace: a list; the selector is JSON, and '' is every namespace
--   children: true                serves: true
--   with `anchor` and `after` from the cursor, for the next page of a list or of the children
--   known: the `content` of objects that the caller has already
-- Returns {'off'}, {'parked'}, a refusal by lib/stops.lua, or {'ok', subscription, resource, cursor, then the objects}.
-- An object is {key, head, body}, or its position in `known`, from 0.
local database = require('database')
local keys = require('keys')
local labels = require('labels')
local namespaces = require('namespaces')
local objects = require('objects')
local records = require('records')
local selectors = require('selectors')
local sources = require('sources')
local specs = require('specs')
local stops = require('stops')
local subscriptions = require('subscriptions')
local targets = require('targets')
local util = require('util')
local writes = require('writes')

local PAGE, PAGE_BYTES = 500, 2 ^ 20
local SUBSCRIPTION, CURSOR = 2, 4

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
writes.store_results(db, args, ARGV)
local spec, record = records.require_lease(db, args)
local id, place = args.source, args.namespace or util.namespace_of(args.object or '')
local refusal = stops.check_namespace(db, spec, args.key, record, place)
if refusal then return refusal end
-- The cleanup of a primary whose namespace has left has no cache there.
if not (specs.enabled_ref(db, spec, id) and namespaces.has(db, spec, place)) then return {'off'} end
local source = sources.get(db, id)
local reply = {'ok', '', source.resource or '', ''}
local bytes = 0

local function add(key, head_text)
  local body = objects.body(db, id, key)
  reply[#reply + 1], bytes = {key, head_text, body}, bytes + #head_text + #body
end

local function subscribe(target)
  reply[SUBSCRIPTION] = subscriptions.add(db, spec.name, args.key, id, target)
end

local function park(awaited)
  records.park(db, spec.name, args.key, record, id, awaited)
  return {'parked'}
end

-- Needs no sync: a prune is guarded by uid and version, so it is safe even on a cache that lags.
local function read_children()
  local children, after = objects.children(db, spec, args.key, id, args.after, PAGE)
  for _, key in ipairs(children) do
    add(key, redis.call('HGET', keys.heads(db, id), key))
    if bytes >= PAGE_BYTES then
      after = key
      break
    end
  end
  if after then reply[CURSOR] = cjson.encode({after = after}) end
  return reply
end

local function read_served()
  if not sources.is_held(db, id) or source.state == 'syncing' or source.state == 'failing' or not source.resource then
    return park('discovery')
  end
  subscribe(targets.SERVED)
  return reply
end

-- Subscribing comes before parking here and below, because it is what starts an on-demand watch.
local function read_object(key)
  subscribe(targets.ONE .. key)
  if not sources.readiness(db, id, spec, util.namespace_of(key)) then return park('sync') end
  local head_text = redis.call('HGET', keys.heads(db, id), key)
  if head_text then add(key, head_text) end
  return reply
end

-- The ranges of the label index that hold every match of a requirement, or nil if it can match unlabelled objects.
local function ranges_of(requirement, key_prefix)
  local label, operator, values = unpack(requirement)
  if operator == 'exists' then return {label .. '='} end
  if operator ~= 'in' then return nil end
  local prefixes = {}
  for index, value in ipairs(values) do prefixes[index] = util.pair(label .. '=' .. value, key_prefix) end
  return prefixes
end

-- The anchor is the requirement that leaves the fewest objects to look at, or 0 for none.
local function choose_anchor(selector, key_prefix)
  local anchor, least = 0, util.count_range(keys.cached(db, id), key_prefix)
  for index, requirement in ipairs(selector) do
    local prefixes, size = ranges_of(requirement, key_prefix), 0
    for _, prefix in ipairs(prefixes or {}) do size = size + util.count_range(keys.labels(db, id), prefix) end
    if prefixes and size < least then anchor, least = index, size end
  end
  return anchor
end

local function read_list(selector, namespace)
  subscribe(selectors.target(namespace, args.selector))
  if not sources.readiness(db, id, spec, namespace) then return park('sync') end

  local key_prefix, known = namespace == '' and '' or namespace .. '/', {}
  for position, content in ipairs(args.known or {}) do known[content] = position - 1 end
  local anchor = args.anchor or choose_anchor(selector, key_prefix)
  local index = anchor > 0 and keys.labels(db, id) or keys.cached(db, id)
  local room, after = PAGE, args.after
  for _, prefix in ipairs(anchor > 0 and ranges_of(selector[anchor], key_prefix) or {key_prefix}) do
    -- The ranges before the one that holds the cursor were read for an earlier page.
    if not after or string.sub(after, 1, #prefix) == prefix then
      for _, member in ipairs(util.range(index, prefix, after, room)) do
        local key = string.match(member, '%Z*$')
        if string.sub(key, 1, #key_prefix) == key_prefix and namespaces.watches(db, spec, key) then
          local head, head_text = objects.head(db, id, key)
          if labels.matches(selector, head.labels) then
            if known[head.content] then reply[#reply + 1] = known[head.content] else add(key, head_text) end
          end
        end
        room = room - 1
        if room == 0 or bytes >= PAGE_BYTES then
          reply[CURSOR] = cjson.encode({anchor = anchor, after = member})
          return reply
        end
      end
      after = nil
    end
  end
  return reply
end

if args.children then return read_children() end
if args.serves then return read_served() end
if args.object then return read_object(args.object) end
return read_list(cjson.decode(args.selector), args.namespace)
