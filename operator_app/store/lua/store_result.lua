-- Stores the result of a `Polling` source: only the shards that differ (see results.py), in bounded steps.
-- From the first step to the last the result is `partial`, and no run reads it. If it stays so, a run fetches anew.
-- args: a report (see lib/fetches.lua), lease, digest (of the whole result), and for a step
--   base: the digest that the stored result must still have      reached: what it has afterwards
--   shards: {number, stamp or ''} of each. The rest of ARGV holds their keys and values.
-- Returns {'done'}, {'next'}, {'wait'} while another fetch is being stored, or {'compare', base, the stored stamps}.
local database = require('database')
local fetches = require('fetches')
local keys = require('keys')
local queue = require('queue')
local sources = require('sources')
local sweeps = require('sweeps')
local traffic = require('traffic')
local util = require('util')
local values = require('values')

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
local id = args.source
local result = util.hash(keys.result(db, id))

local function store_shard(number, stamp, flat)
  local kept, names = {}, {}
  for at = 1, #flat, 2 do
    values.set(db, id, flat[at], flat[at + 1])
    kept[flat[at]], names[#names + 1] = true, flat[at]
  end
  for _, key in ipairs(cjson.decode(redis.call('HGET', keys.shard_keys(db, id), number) or '[]')) do
    if not kept[key] then values.set(db, id, key, false) end
  end
  if stamp == '' then
    redis.call('HDEL', keys.shards(db, id), number)
    redis.call('HDEL', keys.shard_keys(db, id), number)
  else
    redis.call('HSET', keys.shards(db, id), number, stamp)
    redis.call('HSET', keys.shard_keys(db, id), number, cjson.encode(names))
  end
end

local function complete()
  redis.call('DEL', keys.result(db, id))
  redis.call('HSET', keys.result(db, id), 'digest', args.digest)
  if sources.get_scoped(db, id, '', 'state') ~= 'synced' then
    sources.set_scoped(db, id, '', 'state', 'synced')
    sources.set_scoped(db, id, '', 'error', false)
    sweeps.wake_parked(db, id)
    queue.notify_all(db)
  end
  fetches.end_fetch(db, args)
  fetches.note_success(db, args)
  return {'done'}
end

if fetches.is_outdated(db, args) or args.began < (tonumber(result.partial) or 0) or not sources.is_wanted(db, id) then
  fetches.end_fetch(db, args)
  return {'done'}
end
if result.digest == args.digest then return complete() end
fetches.renew(db, args, args.lease)
if args.base ~= (result.digest or '') then
  if (tonumber(result.locked_until) or 0) > db.now then return {'wait'} end
  return {'compare', result.digest or '', redis.call('HGETALL', keys.shards(db, id))}
end
for index, shard in ipairs(args.shards) do store_shard(shard[1], shard[2], cjson.decode(ARGV[index + 1])) end
traffic.save(db)
if args.reached == args.digest then return complete() end
redis.call('HSET', keys.result(db, id),
  'digest', args.reached, 'partial', args.began, 'locked_until', db.now + args.lease)
return {'next'}
