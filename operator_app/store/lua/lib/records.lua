-- One record per primary: its state, bucket, failures and lease. Indexes of it are kept in step here.
--- uses gate

local HISTORY_LENGTH = 20

-- The places in a head, the summary stored beside each cached object (see entries.py).
local RV, UID, SHAPE, SPEC, OWNER, LABELS, DELETING, PAUSED, FINALIZERS, MANAGER = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10

local function head_of(sid, key)
  local text = call('HGET', P .. 'heads:' .. sid, key)
  return text and cjson.decode(text), text
end

local function is_finalized_by(head, plan)
  return string.find(head[FINALIZERS], ',' .. plan.name .. ',', 1, true) ~= nil
end

local function load(controller, key)
  local packed = call('HGET', P .. 'records:' .. controller, key)
  return packed and cmsgpack.unpack(packed)
end

local function save(controller, key, record, state)
  if state and state ~= record.state then
    local states = P .. 'state:' .. controller .. ':'
    if record.state then call('ZREM', states .. record.state, key) end
    call('ZADD', states .. state, 0, key)
    record.state = state
  end
  call('HSET', P .. 'records:' .. controller, key, cmsgpack.pack(record))
end

local function queue_key(controller, scope, queue) return P .. 'queue:' .. controller .. ':' .. scope .. ':' .. queue end

local function unschedule(controller, key, record)
  if record.queue then call('ZREM', queue_key(controller, record.scope, record.queue), key) end
  if record.due then call('ZREM', P .. 'timers:' .. controller, key) end
  record.queue, record.scope, record.due, record.timer = nil, nil, nil, nil
end

local function set_timer(controller, key, record, due, reason)
  unschedule(controller, key, record)
  record.due, record.timer = math.ceil(due), reason
  call('ZADD', P .. 'timers:' .. controller, record.due, key)
end

local function add_history(controller, key, entry)
  local history = P .. 'history:' .. controller .. ':' .. key
  if call('LPUSH', history, entry) > HISTORY_LENGTH then call('LTRIM', history, 0, HISTORY_LENGTH - 1) end
end

-- A subscription is "<index>\0<target>", where the index is readers:<source> or askers:<source>.
local function subscribe(controller, key, index, target)
  call('ZADD', P .. index, 0, target .. '\0' .. controller .. '\0' .. key)
  call('ZADD', P .. 'reads:' .. controller, 0, key .. '\0' .. index .. '\0' .. target)
end

local function keep_only_subscriptions(controller, key, kept)
  local reads = P .. 'reads:' .. controller
  for _, member in ipairs(range(reads, key .. '\0')) do
    local subscription = string.sub(member, #key + 2)
    if not kept[subscription] then
      local index, target = string.match(subscription, '^(%Z*)%z(.*)$')
      call('ZREM', P .. index, target .. '\0' .. controller .. '\0' .. key)
      call('ZREM', reads, member)
    end
  end
end

local function unpark(controller, key, record)
  if record.parked then
    local primary = '\0' .. controller .. '\0' .. key
    call('ZREM', P .. 'parked:' .. record.parked, 'sync' .. primary, 'discovery' .. primary)
  end
  record.parked = nil
end

local function forget(controller, key, record)
  unschedule(controller, key, record)
  unpark(controller, key, record)
  keep_only_subscriptions(controller, key, {})
  if record.state then call('ZREM', P .. 'state:' .. controller .. ':' .. record.state, key) end
  call('HDEL', P .. 'records:' .. controller, key)
  call('DEL', P .. 'history:' .. controller .. ':' .. key)
  -- A namesake must not act on data that was polled before this object's last run (G2).
  if record.ended and record.ended > (tonumber(call('HGET', P .. 'forgotten', controller)) or 0) then
    call('HSET', P .. 'forgotten', controller, record.ended)
  end
end

-- The record of the run named in the arguments, if that run still holds its lease (G3).
local function leased_record()
  local record = load(args.controller, args.key)
  if not record or record.token ~= args.token then return nil end
  local expiry = tonumber(call('ZSCORE', P .. 'leases', args.controller .. '\0' .. args.key))
  return expiry and expiry > now and record or nil
end
