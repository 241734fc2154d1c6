-- The fetches of a polled source: due, under way, done and failed. A fetch is named by its key, or by '' when it is
-- of the whole source.
local keys = require('keys')

local M = {}

-- When the fetch whose result is stored began, or -1.
function M.stored_began(db, id, fetch)
  return tonumber(redis.call('HGET', keys.fetched(db, id), fetch)) or -1
end

-- {began, count, message, retry_at, seen} if the last fetch failed. `seen`: some run has been given the error.
function M.failure(db, id, fetch)
  local text = redis.call('HGET', keys.fetch_failures(db, id), fetch)
  return text and cjson.decode(text)
end

function M.set_failure(db, id, fetch, failure)
  redis.call('HSET', keys.fetch_failures(db, id), fetch, cjson.encode(failure))
end

-- Asks the holder for a fetch that begins from now on. One that is already under way does not answer the request.
function M.request(db, id, fetch)
  redis.call('ZADD', keys.fetch_due(db, id), 0, fetch)
end

function M.request_all(db, id)
  local due = keys.fetch_due(db, id)
  redis.call('ZUNIONSTORE', due, 1, due, 'WEIGHTS', 0)
end

function M.is_requested(db, id, fetch)
  return redis.call('ZSCORE', keys.fetch_due(db, id), fetch) == '0'
end

-- When the newest fetch that is under way began, and its token.
function M.under_way(db, id, fetch)
  local began, token = string.match(redis.call('GET', keys.fetching(db, id, fetch)) or '', '^(%d+) (.*)$')
  return tonumber(began), token
end

-- Marks a fetch as under way. The mark expires unless its process renews it.
function M.start_fetch(db, id, fetch, token, lease)
  redis.call('SET', keys.fetching(db, id, fetch), db.now .. ' ' .. token, 'PX', lease)
end

function M.forget(db, id, fetch)
  redis.call('HDEL', keys.values(db, id), fetch)
  redis.call('HDEL', keys.fetched(db, id), fetch)
  redis.call('HDEL', keys.fetch_failures(db, id), fetch)
  redis.call('ZREM', keys.fetch_due(db, id), fetch)
end

return M
