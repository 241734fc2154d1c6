-- Lets releases with different Redis formats run side by side during a rolling update.
-- Each format has leases of its own, so two that both claimed could run one primary twice at once (G3). Hence the
-- format that is at work goes on, and any other waits until that one has no worker and no run left.
-- Only the keys that schema.py marks as frozen are read from another format.
local keys = require('keys')
local sources = require('sources')

local M = {}

local SHARED_FOR = 60000

-- A `db` for each other format that has state here. Format 1 does not list itself in the set of formats.
local function others(db)
  db.prefix, db.format = string.match(db.root, '^(.*:)v(%d+):$')
  local formats, found = redis.call('SMEMBERS', keys.formats(db)), {}
  formats[#formats + 1] = '1'
  for _, format in ipairs(formats) do
    if format ~= db.format then
      local other = {format = format, root = db.prefix .. 'v' .. format .. ':'}
      local meta = redis.call('HMGET', keys.meta(other), 'epoch', 'waiting_for')
      if meta[1] then
        other.state_prefix, other.waiting_for = other.root .. 'e' .. meta[1] .. ':', meta[2]
        found[#found + 1] = other
      end
    end
  end
  return found
end

local function live_members(key, now)
  return redis.call('ZRANGEBYSCORE', key, '(' .. now, '+inf')
end

-- A worker that is shutting down stops being a member at once, so its last runs show only in the leases.
local function has_runs(other, now)
  return redis.call('ZCOUNT', keys.leases(other), '(' .. now, '+inf') > 0
end

local function has_worker(other, now)
  for _, id in ipairs(live_members(keys.alive(other), now)) do
    local process = redis.call('HGET', keys.processes(other), id)
    if process and cjson.decode(process).role == 'worker' then return true end
  end
  return false
end

local function is_abandoned(other, now)
  return #live_members(keys.alive(other), now) == 0 and not has_runs(other, now)
end

-- Returns whether one of `formats` is at work, and if so notes that this format waits for it.
local function wait_for_any(db, formats)
  for _, other in ipairs(formats) do
    if has_runs(other, db.now) or (not other.waiting_for and has_worker(other, db.now)) then
      db.waiting_for = tonumber(other.format)
      redis.call('HSET', keys.meta(db), 'waiting_for', other.format)
      return true
    end
  end
  return false
end

-- Asked before each claim and each API request, because a worker of format 1 starts without regard for us. A format
-- that has no state yet runs nothing for its first seconds, and by then a heartbeat has set `shared_at`.
function M.must_wait(db)
  return db.waiting_for ~= nil or (db.shared_at ~= nil and wait_for_any(db, others(db)))
end

local function take_over(db)
  db.waiting_for = nil
  redis.call('HDEL', keys.meta(db), 'waiting_for')
  -- Runs must not act on anything from before the other format's last run. So polled data has to be newer than
  -- now (G2), and each source gets a new lease, under which it catches up with the API server first (G6).
  if db.opens_at then
    db.opens_at = math.max(db.opens_at, db.now)
    redis.call('HSET', keys.meta(db), 'opens_at', db.opens_at)
  end
  for _, id in ipairs(redis.call('SMEMBERS', keys.sources(db))) do sources.release(db, id) end
end

-- Part of every heartbeat. Returns whether another format has left state behind that can be deleted.
function M.update(db)
  local formats = others(db)
  redis.call('SADD', keys.formats(db), db.format)
  if not wait_for_any(db, formats) and db.waiting_for then take_over(db) end
  if #formats > 0 then
    redis.call('HSET', keys.meta(db), 'shared_at', db.now)
  elseif db.shared_at and db.now - db.shared_at > SHARED_FOR then
    redis.call('HDEL', keys.meta(db), 'shared_at')
  end
  for _, other in ipairs(formats) do
    if is_abandoned(other, db.now) then return true end
  end
  return false
end

-- Ends the epoch of each other format that has no process left. Its keys may be deleted only after that, or a
-- rollback would find half of a state and trust it.
function M.discard_abandoned(db)
  for _, other in ipairs(others(db)) do
    if is_abandoned(other, db.now) then
      redis.call('DEL', keys.meta(other))
      redis.call('SREM', keys.formats(db), other.format)
    end
  end
end

return M
