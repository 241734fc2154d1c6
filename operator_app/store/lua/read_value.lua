-- Reads an external source for a run, and only data whose fetch began after `fresh_after` (G2).
-- args: controller, key, token, results (see lib/writes.lua), source, type, fresh_after, every, fetch_lease,
--   and entry: the key to read, or none for all
--   known: the digest of the polled result that the caller has      cursor: for the next page of inbound values
-- Returns {'off'}, {'parked'}, {'wait'} for another's fetch, {'fetch', began} when the run has to fetch,
-- {'failed', subscription, message}, or {'ok', subscription, keys and values, the next cursor or '0'}.
-- For a whole polled result it returns {'same', subscription}, or {'shards', subscription, their numbers and stamps}.
local database = require('database')
local fetches = require('fetches')
local keys = require('keys')
local records = require('records')
local sources = require('sources')
local specs = require('specs')
local subscriptions = require('subscriptions')
local targets = require('targets')
local values = require('values')
local writes = require('writes')

local PAGE = 500

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
writes.store_results(db, args, ARGV)
local spec, record = records.require_lease(db, args)
local id, entry = args.source, args.entry
local target = entry and targets.ONE .. entry or targets.ALL

local function subscribe()
  return subscriptions.add(db, spec.name, args.key, id, target)
end

local function wait_or_fetch(fetch, fresh_after)
  if db.now <= fresh_after or (fetches.under_way(db, id, fetch) or -1) > fresh_after then return {'wait'} end
  redis.call('ZADD', keys.fetch_due(db, id), 'NX', db.now, fetch)
  fetches.start_fetch(db, id, fetch, args.token, args.fetch_lease)
  return {'fetch', db.now}
end

if args.type ~= 'inbound' and not specs.enabled_ref(db, spec, id) then return {'off'} end

if args.type == 'polling' then
  if not sources.readiness(db, id, spec, '') then
    records.park(db, spec.name, args.key, record, id, 'sync')
    return {'parked'}
  end
  local is_partial = redis.call('HEXISTS', keys.result(db, id), 'partial') == 1
  if is_partial or fetches.stored_began(db, id, '') <= args.fresh_after then
    return fetches.is_requested(db, id, '') and {'wait'} or wait_or_fetch('', args.fresh_after)
  end
elseif args.type == 'each' then
  -- This source closes no gate, so while no informer polls it, a value is good for only one period.
  local fresh_after = math.max(args.fresh_after, sources.is_held(db, id) and 0 or record.started_at - args.every)
  local failure = fetches.failure(db, id, entry)
  if failure or fetches.stored_began(db, id, entry) <= fresh_after then
    -- A key with no reader is dropped, which must not happen between this fetch and the read after it.
    local subscription = subscribe()
    if not (failure and failure.began > fresh_after and failure.retry_at > db.now) then
      return wait_or_fetch(entry, fresh_after)
    end
    failure.seen = true
    fetches.set_failure(db, id, entry, failure)
    return {'failed', subscription, failure.message}
  end
end

-- The run reads the newest value now, so an earlier change of it, as by its own fetch, is no reason to run again.
if not args.cursor then redis.call('HDEL', keys.pending(db, args.token), values.change_id(id, target)) end

if entry then
  local value = redis.call('HGET', keys.values(db, id), entry)
  return {'ok', subscribe(), value and {entry, value} or {}, '0'}
elseif args.type == 'inbound' then
  local cursor, page = unpack(redis.call('HSCAN', keys.values(db, id), args.cursor or 0, 'COUNT', PAGE))
  return {'ok', subscribe(), page, cursor}
elseif redis.call('HGET', keys.result(db, id), 'digest') == args.known then
  return {'same', subscribe()}
end
return {'shards', subscribe(), redis.call('HGETALL', keys.shards(db, id))}
