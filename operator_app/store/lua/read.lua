-- Reads objects for a run. The read and its subscription are one step, so no change falls between them (G4).
-- args: controller, key, token, results (see lib/writes.lua), source, and one of
--   object: a key                 selector, namespace: a list; the selector is JSON, and '' is every namespace
--   children: true                serves: true
--   with `anchor` and `after` from the cursor, for the next page of a list or of the children
-- Returns {'off'}, {'parked'}, or {'ok', subscription, resource, cursor, then a key, a head and a body per object}.
local database = require('database')
local keys = require('keys')
local labels = require('labels')
local objects = require('objects')
local records = require('records')
local sources = require('sources')
local specs = require('specs')
local subscriptions = require('subscriptions')
local targets = require('targets')
local util = require('util')
local writes = require('writes')

local PAGE = 500
local SUBSCRIPTION, CURSOR = 2, 4

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
writes.store_results(db, args, ARGV)
local spec, record = records.require_lease(db, args)
local id = args.source
if not records.may_use_cache(db, spec, record, id) then return {'off'} end
local source = sources.get(db, id)
local reply = {'ok', '', source.resource or '', ''}

local function add(key, head_text)
  reply[#reply + 1] = key
  reply[#reply + 1] = head_text
  reply[#reply + 1] = objects.body(db, id, key)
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
  for _, key in ipairs(children) do add(key, redis.call('HGET', keys.heads(db, id), key)) end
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
  if not sources.readiness(db, id, spec.namespaces, util.namespace_of(key)) then return park('sync') end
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

-- Where a list that is anchored on this requirement is filed among the readers.
local function filed_under(requirement, namespace)
  local is_equality = requirement and requirement[2] == 'in' and #requirement[3] == 1
  return subscriptions.list_prefix(namespace, is_equality and requirement[1] .. '=' .. requirement[3][1] or '')
end

-- The anchor is the requirement that leaves the fewest objects to look at and readers to test, or 0 for none.
local function choose_anchor(selector, namespace, key_prefix)
  local readers, anchor = keys.readers(db, id), 0
  local least = util.count_range(keys.cached(db, id), key_prefix) + util.count_range(readers, targets.LIST) + 1
  for index, requirement in ipairs(selector) do
    local prefixes = ranges_of(requirement, key_prefix)
    if prefixes then
      local size = util.count_range(readers, filed_under(requirement, namespace))
      for _, prefix in ipairs(prefixes) do size = size + util.count_range(keys.labels(db, id), prefix) end
      if size < least then anchor, least = index, size end
    end
  end
  return anchor
end

local function read_list(selector, namespace)
  local key_prefix = namespace == '' and '' or namespace .. '/'
  local anchor = args.anchor or choose_anchor(selector, namespace, key_prefix)
  subscribe(filed_under(selector[anchor], namespace) .. args.selector)
  if not sources.readiness(db, id, spec.namespaces, namespace) then return park('sync') end

  local index = anchor > 0 and keys.labels(db, id) or keys.cached(db, id)
  local room, after = PAGE, args.after
  for _, prefix in ipairs(anchor > 0 and ranges_of(selector[anchor], key_prefix) or {key_prefix}) do
    -- The ranges before the one that holds the cursor were read for an earlier page.
    if not after or string.sub(after, 1, #prefix) == prefix then
      local members = util.range(index, prefix, after, room)
      for _, member in ipairs(members) do
        local key = string.match(member, '%Z*$')
        if string.sub(key, 1, #key_prefix) == key_prefix and specs.watches(spec, key) then
          local head, head_text = objects.head(db, id, key)
          if labels.matches(selector, head.labels) then add(key, head_text) end
        end
      end
      room, after = room - #members, nil
      if room == 0 then
        reply[CURSOR] = cjson.encode({anchor = anchor, after = members[#members]})
        break
      end
    end
  end
  return reply
end

if args.children then return read_children() end
if args.serves then return read_served() end
if args.object then return read_object(args.object) end
return read_list(cjson.decode(args.selector), args.namespace)
