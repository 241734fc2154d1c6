-- Comes before each API request of a run: checks the lease (G3), and takes a place in the shared budget (G7).
-- args: controller, key, token, results (see lib/writes.lua), lease, qps, and optionally
--   unacknowledged: the writes with no stored result yet, this one included, for the next run should this one die
--   source, object: what is about to be written, with the Guards (see claims.py) primary_uid, pruning and absent
--   announce: name this run as the writer of that object's next change
--   pause: send nothing, but keep every run's requests back for that many milliseconds
-- Returns the milliseconds to wait, or the guard that failed: 'gone', 'off' or 'present'.
local database = require('database')
local formats = require('formats')
local keys = require('keys')
local objects = require('objects')
local records = require('records')
local sources = require('sources')
local util = require('util')
local writes = require('writes')

local WRITING_FOR, MAX_SAVED_UP = 5000, 100

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
writes.store_results(db, args, ARGV)
local spec, record = records.require_lease(db, args)
if formats.must_wait(db) then database.fence() end

local function readiness(id, key)
  return sources.readiness(db, id, spec.namespaces, util.namespace_of(key))
end

if args.primary_uid then
  local head = objects.primary_head(db, spec, args.key)
  if not (head and head.uid == args.primary_uid) and readiness(spec.primary, args.key) then return 'gone' end
end
if args.pruning and not records.may_use_cache(db, spec, record, args.source) then return 'off' end
if args.absent then
  local is_synced = records.may_use_cache(db, spec, record, args.source)
    and readiness(args.source, args.object) == 'synced'
  if not is_synced or redis.call('HEXISTS', keys.heads(db, args.source), args.object) == 1 then return 'present' end
end

records.extend_lease(db, spec.name, args.key, args.lease)
if args.unacknowledged or record.unacknowledged then
  record.unacknowledged = args.unacknowledged
  records.save(db, spec.name, args.key, record)
end
if args.announce then
  redis.call('SET', keys.writing(db, args.source, args.object), writes.writer_name(args), 'PX', WRITING_FOR)
end

local pause = keys.api_pause(db)
if args.pause then
  if redis.call('PTTL', pause) < args.pause then redis.call('SET', pause, db.now + args.pause, 'PX', args.pause) end
  return 0
end
local start = math.max(db.now, tonumber(redis.call('GET', pause)) or 0)
if args.qps > 0 then
  -- Places are evenly spaced, and those that went unused in the last MAX_SAVED_UP milliseconds can still be taken.
  local place = math.max(tonumber(redis.call('GET', keys.api_budget(db))) or 0, start - MAX_SAVED_UP)
  redis.call('SET', keys.api_budget(db), place + 1000 / args.qps)
  start = math.max(start, place)
end
return math.ceil(start - db.now)
