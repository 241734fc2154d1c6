-- The cached objects of a source and their indexes. Storing one here wakes nobody; cache.lua does that.
local head = require('head')
local keys = require('keys')
local namespaces = require('namespaces')
local specs = require('specs')
local util = require('util')

local M = {}

-- The body that entries.py gives a part which its key and head describe in full. It is not stored.
local NO_BODY = '[]'

-- The decoded head (see entries.py) and its text, or false.
function M.head(db, id, key)
  local text = redis.call('HGET', keys.heads(db, id), key)
  return text and head.decode(text), text
end

function M.body(db, id, key)
  return redis.call('HGET', keys.bodies(db, id), key) or NO_BODY
end

-- Like `head`, for a controller's primary. One outside its namespaces does not exist for it.
function M.primary_head(db, spec, key)
  if not namespaces.watches(db, spec, key) then return false end
  return M.head(db, spec.primary, key)
end

function M.is_finalized_by(object, spec)
  return string.find(object.finalizers, ',' .. spec.name .. ',', 1, true) ~= nil
end

-- Whether a primary's deletion waits for this controller, which also answers for its predecessor's finalizers.
function M.holds_up_deletion(object, spec)
  if not object.deleting then return false end
  for _, name in ipairs(spec.release_finalizers) do
    if string.find(object.awaited .. ',', ' ' .. name .. ',', 1, true) then return true end
  end
  return M.is_finalized_by(object, spec)
end

-- The key of the primary that a mark's `owner` (see marks.py) names, or nil. A row has its uid as a label.
function M.key_of_owner(db, controller, owner)
  if string.find(owner, '/', 1, true) then return owner end
  local spec, prefix = specs.get(db, controller), util.pair('uid=' .. owner, '')
  local found = spec and specs.has_rows(spec) and util.range(keys.labels(db, spec.primary), prefix, nil, 1)[1]
  return found and string.sub(found, #prefix + 1)
end

-- The keys of a primary's children in one source, from among the next `limit` after the key `after`.
-- The second result is where to go on, or nil at the end.
function M.children(db, spec, primary, id, after, limit)
  local row = specs.has_rows(spec) and M.head(db, spec.primary, primary)
  local prefix = util.pair(util.pair(spec.name, row and row.uid or primary), '')
  local members, found = util.range(keys.children(db, id), prefix, after and prefix .. after, limit), {}
  local key
  for _, member in ipairs(members) do
    key = string.sub(member, #prefix + 1)
    if namespaces.watches(db, spec, key) then found[#found + 1] = key end
  end
  return found, #members == limit and key or nil
end

local function add_member(index, member)
  redis.call('ZADD', index, 0, member)
end

local function remove_member(index, member)
  redis.call('ZREM', index, member)
end

local function update_indexes(db, id, key, object, update)
  update(keys.cached(db, id), key)
  if object.owner ~= '' then update(keys.children(db, id), util.pair(object.owner, key)) end
  for label in string.gmatch(object.labels, '[^,]+') do update(keys.labels(db, id), util.pair(label, key)) end
end

-- `old` and `new` are decoded heads.
function M.store(db, id, key, old, new, head_text, body)
  redis.call('HSET', keys.heads(db, id), key, head_text)
  if body ~= NO_BODY then
    redis.call('HSET', keys.bodies(db, id), key, body)
  elseif old then
    redis.call('HDEL', keys.bodies(db, id), key)
  end
  if not old or old.owner ~= new.owner or old.labels ~= new.labels then
    if old then update_indexes(db, id, key, old, remove_member) end
    update_indexes(db, id, key, new, add_member)
  end
end

function M.delete(db, id, key, old)
  redis.call('HDEL', keys.heads(db, id), key)
  redis.call('HDEL', keys.bodies(db, id), key)
  update_indexes(db, id, key, old, remove_member)
end

return M
