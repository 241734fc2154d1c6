-- What every script starts with.
-- KEYS[1]: the root of our keys, "<prefix>:v<format>:". ARGV[1]: the named arguments, as JSON.
-- All state lives under a random epoch, so forgetting the epoch discards all of it in one step.
local call = redis.call
local ROOT = KEYS[1]
local META = ROOT .. 'meta'
local args = cjson.decode(ARGV[1])
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local epoch = call('HGET', META, 'epoch')
local P = epoch and ROOT .. 'e' .. epoch .. ':'

local function hash(key)
  local flat, fields = call('HGETALL', key), {}
  for i = 1, #flat, 2 do fields[flat[i]] = flat[i + 1] end
  return fields
end

local function memoized(compute)
  local known = {}
  return function(key)
    key = key or ''
    if known[key] == nil then known[key] = compute(key) or false end
    return known[key]
  end, known
end

-- Members of an index that start with `prefix`, after the member `after`. No UTF-8 text holds byte 255.
local function range(index, prefix, after, limit)
  local from = after and '(' .. after or '[' .. prefix
  return call('ZRANGEBYLEX', index, from, '(' .. prefix .. '\255', 'LIMIT', 0, limit or -1)
end

local function count_range(index, prefix)
  return call('ZLEXCOUNT', index, '[' .. prefix, '(' .. prefix .. '\255')
end

local function namespace_of(key) return string.match(key, '^[^/]*') end

local function count(metric, label, amount)
  call('HINCRBY', P .. 'counters', metric .. '|' .. label, amount or 1)
end

local function is_alive(process)
  return process and (tonumber(call('ZSCORE', P .. 'alive', process)) or 0) > now
end

local function run_id() return string.match(call('INFO', 'server'), 'run_id:(%w+)') end
