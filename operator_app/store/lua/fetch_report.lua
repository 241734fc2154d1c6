-- Reports on a fetch, from whichever process made it. An older fetch never overwrites a newer one (G2).
-- args: source, token, type, fetch, began, every, and one of
--   lease, slow: it is still under way; `slow` is a note for the console
--   error, jitter, hung: it failed
--   none of these: it succeeded, and the rest of ARGV holds keys and values
-- Returns 1 for the failure of a source that had none, whose traceback is worth logging.
local database = require('database')
local fetches = require('fetches')
local keys = require('keys')
local queue = require('queue')
local sources = require('sources')
local sweeps = require('sweeps')
local targets = require('targets')
local values = require('values')

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
local id, fetch = args.source, args.fetch
local newest_began, newest_token = fetches.under_way(db, id, fetch)
local is_newest = newest_began == args.began and newest_token == args.token
local failure = fetches.failure(db, id, fetch)

local function is_outdated()
  -- A start in the future was read from the clock of a Redis that has since been replaced.
  if args.began > db.now then return true end
  if args.began < math.max(fetches.stored_began(db, id, fetch), failure and failure.began or -1) then return true end
  if args.type == 'each' then return args.began < database.epoch_began(db) end
  return not sources.get_scoped(db, id, '', 'state') or args.began < (tonumber(sources.get(db, id).polled_since) or 0)
end

local function schedule(at)
  -- A refresh that was requested during this fetch still stands, until the fetch that answers it has ended.
  if not (fetches.is_requested(db, id, fetch) or fetches.under_way(db, id, fetch)) then
    redis.call('ZADD', keys.fetch_due(db, id), at, fetch)
  end
end

local function store_failure()
  -- The fault may be one worker's own, so the holder tries before the gate closes on everyone.
  if args.type == 'polling' and args.token ~= sources.get(db, id).token and not args.hung then
    return fetches.request(db, id, fetch)
  end
  local count = (failure and failure.count or 0) + 1
  local max_wait = math.max(30000, math.min(args.every, 300000))
  local retry_at = db.now + math.floor(math.min(500 * 2 ^ (count - 1), max_wait) * args.jitter)
  fetches.set_failure(db, id, fetch, {
    began = args.began, count = count, message = args.error, retry_at = retry_at,
    seen = failure and failure.seen or nil,
  })
  schedule(retry_at)
  if args.type == 'polling' then
    sources.set_scoped(db, id, '', 'state', 'failing')
    sources.set_scoped(db, id, '', 'error', args.error)
  end
end

local function store_values()
  local fetched = {}
  for i = 2, #ARGV, 2 do fetched[ARGV[i]] = ARGV[i + 1] end
  if args.type == 'each' then
    values.set(db, id, fetch, fetched[fetch] or false)
    if failure and failure.seen then
      values.wake_readers(db, id, targets.ONE .. fetch, {what = 'source synced', source = id})
    end
  else
    values.replace_all(db, id, fetched)
    if sources.get_scoped(db, id, '', 'state') ~= 'synced' then
      sources.set_scoped(db, id, '', 'state', 'synced')
      sources.set_scoped(db, id, '', 'error', false)
      sweeps.wake_parked(db, id)
      queue.notify_all(db)
    end
  end
  redis.call('HSET', keys.fetched(db, id), fetch, args.began)
  redis.call('HDEL', keys.fetch_failures(db, id), fetch)
  redis.call('DEL', keys.slow_fetch(db, id))
  sources.set(db, id, 'contact', db.now)
  schedule(math.max(db.now, args.began + args.every))
end

if args.lease then
  if is_newest then redis.call('PEXPIRE', keys.fetching(db, id, fetch), args.lease) end
  if args.slow and not is_outdated() then redis.call('SET', keys.slow_fetch(db, id), args.slow, 'PX', args.lease) end
  return
end
if is_newest then redis.call('DEL', keys.fetching(db, id, fetch)) end
if is_outdated() or not sources.is_wanted(db, id) then return end
if not args.error then return store_values() end
local is_first = 1 - redis.call('EXISTS', keys.fetch_failures(db, id))
store_failure()
return is_first
