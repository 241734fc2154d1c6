-- The values of an external source. Keys are stored as JSON text, so they hold no separator of ours.
-- A fetch is named by its key, or by '' when it is of the whole source.
--- uses wake

local function wake_value_readers(sid, target, cause)
  wake_subscribers('readers:' .. sid, target, sid, cause, sid .. '\0' .. target)
end

local function set_value(sid, key, value)
  local values = P .. 'values:' .. sid
  local old = call('HGET', values, key)
  if old == value then return end
  if value then call('HSET', values, key, value) else call('HDEL', values, key) end
  local cause = {what = not value and 'deleted' or old and 'changed' or 'added', source = sid, key = cjson.decode(key)}
  wake_value_readers(sid, 'O' .. key, cause)
  wake_value_readers(sid, 'A', cause)
end

-- When the fetch whose result is stored began.
local function fetched_from(sid, fetch) return tonumber(call('HGET', P .. 'fetches:' .. sid, fetch)) or -1 end

-- {began, count, message, retry_at} of a fetch that failed last time.
local function failure_of(sid, fetch)
  local text = call('HGET', P .. 'failures:' .. sid, fetch)
  return text and cjson.decode(text)
end

-- Holds "<began> <token>" of the newest fetch under way. It expires unless its process keeps it up.
local function flight_key(sid, fetch) return P .. 'flight:' .. sid .. ':' .. fetch end

local function flight_began(sid, fetch)
  return tonumber(string.match(call('GET', flight_key(sid, fetch)) or '', '^%d+'))
end

local function take_off(sid, fetch, token, lease)
  call('SET', flight_key(sid, fetch), now .. ' ' .. token, 'PX', lease)
  return now
end
