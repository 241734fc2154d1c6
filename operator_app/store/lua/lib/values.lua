-- The values of an external source. Keys are stored as JSON text, so they hold no separator of ours.
-- A fetch is named by its key, or by '' when it is of the whole source.
--- uses wake

local function wake_value_readers(sid, target, cause)
  wake_subscribers('readers:' .. sid, target, sid, cause, sid .. '\0' .. target)
end

-- Readers of the whole source are woken once, however many keys one script changes.
local woke_listers = {}

local function set_value(sid, key, value)
  local values = P .. 'values:' .. sid
  local old = call('HGET', values, key)
  if old == value then return end
  if value then call('HSET', values, key, value) else call('HDEL', values, key) end
  local cause = {what = not value and 'deleted' or old and 'changed' or 'added', source = sid, key = cjson.decode(key)}
  wake_value_readers(sid, 'O' .. key, cause)
  if not woke_listers[sid] then wake_value_readers(sid, 'A', cause) end
  woke_listers[sid] = true
end

-- When the fetch whose result is stored began.
local function fetched_from(sid, fetch) return tonumber(call('HGET', P .. 'fetches:' .. sid, fetch)) or -1 end

-- {began, count, message, retry_at, told} of a fetch that failed last time. `told`: some run has heard of it.
local function failure_of(sid, fetch)
  local text = call('HGET', P .. 'failures:' .. sid, fetch)
  return text and cjson.decode(text)
end

local function set_failure(sid, fetch, failure) call('HSET', P .. 'failures:' .. sid, fetch, cjson.encode(failure)) end

-- A due time of 0 asks the holder for a fetch that begins from now on, so one that is under way does not answer it.
local function ask_for(sid, fetch) call('ZADD', P .. 'due:' .. sid, 0, fetch) end

local function is_asked_for(sid, fetch) return call('ZSCORE', P .. 'due:' .. sid, fetch) == '0' end

-- Holds "<began> <token>" of the newest fetch under way. It expires unless its process keeps it up.
local function flight_key(sid, fetch) return P .. 'flight:' .. sid .. ':' .. fetch end

local function flight_began(sid, fetch)
  return tonumber(string.match(call('GET', flight_key(sid, fetch)) or '', '^%d+'))
end

local function take_off(sid, fetch, token, lease)
  call('SET', flight_key(sid, fetch), now .. ' ' .. token, 'PX', lease)
  return now
end
