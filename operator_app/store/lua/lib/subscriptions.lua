-- What each primary has read, so that a change to it wakes that primary (G4).
-- A subscription is a pair of a source id and a target. subscriptions.py declares the forms of a target.
local keys = require('keys')
local targets = require('targets')
local util = require('util')

local M = {}

-- A list is filed under one label that it requires, or under '', so that a change has few selectors to test.
function M.list_prefix(namespace, label)
  return targets.LIST .. namespace .. '\1' .. label .. '\1'
end

-- Asking whether a kind is served has an index of its own, because it must not start an on-demand watch.
function M.index(db, id, target)
  return target == targets.SERVED and keys.served_readers(db, id) or keys.readers(db, id)
end

-- Returns the subscription.
function M.add(db, controller, key, id, target)
  local subscription = util.pair(id, target)
  redis.call('ZADD', M.index(db, id, target), 0, util.pair(target, util.pair(controller, key)))
  redis.call('ZADD', keys.reads(db, controller), 0, util.pair(key, subscription))
  return subscription
end

function M.of(db, controller, key, limit)
  local found = util.range(keys.reads(db, controller), util.pair(key, ''), nil, limit)
  for index, member in ipairs(found) do found[index] = string.sub(member, #key + 2) end
  return found
end

-- `kept` is a set of subscriptions.
function M.keep_only(db, controller, key, kept)
  for _, subscription in ipairs(M.of(db, controller, key)) do
    if not kept[subscription] then
      local id, target = util.split(subscription)
      redis.call('ZREM', M.index(db, id, target), util.pair(target, util.pair(controller, key)))
      redis.call('ZREM', keys.reads(db, controller), util.pair(key, subscription))
    end
  end
end

return M
