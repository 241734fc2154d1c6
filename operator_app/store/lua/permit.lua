-- Comes before each API request of a run: checks the lease (G3), the guards (G8) and the namespaces (G14), and takes
-- a turn in the shared budget (G7).
-- args: controller, key, token, results (see lib/writes.lua), lease, and optionally
--   qps: OPERATOR_API_QPS      prompt, slow: how many answers of each sort the process has had since it last said
--   has_turn: the run has waited for its turn, and needs another only if a pause has begun meanwhile
--   unacknowledged: the writes with no stored result yet, this one included, for the next run should this one die
--   source, object: what is about to be written, with the Guards (see claims.py) primary_uid, deleting, pruning, absent
--   announce: name this run as the writer of that object's next change
-- Returns {'wait', milliseconds, 1 if the server has pushed back lately}, or the guard that failed: {'gone'}, {'off'},
-- {'held'}, {'present'}, {'stopped', why}, {'left'} or {'outside', namespace}.
local budget = require('budget')
local database = require('database')
local formats = require('formats')
local keys = require('keys')
local objects = require('objects')
local records = require('records')
local sources = require('sources')
local specs = require('specs')
local stops = require('stops')
local util = require('util')
local writes = require('writes')

local WRITING_FOR = 5000

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
writes.store_results(db, args, ARGV)
local spec, record = records.require_lease(db, args)
if formats.must_wait(db) then database.fence() end
local refusal = stops.check_namespace(db, spec, args.key, record, util.namespace_of(args.object))
if refusal then return refusal end

local function readiness(id, key)
  return sources.readiness(db, id, spec, util.namespace_of(key))
end

if args.primary_uid and not record.namespace_left then
  local head = objects.primary_head(db, spec, args.key)
  if not (head and head.uid == args.primary_uid) and readiness(spec.primary, args.key) then return {'gone'} end
end
if args.deleting then
  local stop = stops.check_run(db, spec, args.key, record)
  if stop then return {'stopped', stop} end
  -- No run prunes a source that is off, so this one can leave it out and go on.
  if args.pruning and not specs.enabled_ref(db, spec, args.source) then return {'off'} end
  stop = not args.pruning and stops.check_source(db, spec, args.key, record, args.source)
  if stop then return {'stopped', stop} end
end
if args.source and specs.are_writes_held(db, spec, args.source) then return {'held'} end
if args.absent then
  local is_synced = specs.enabled_ref(db, spec, args.source) and readiness(args.source, args.object) == 'synced'
  if not is_synced or redis.call('HEXISTS', keys.heads(db, args.source), args.object) == 1 then return {'present'} end
end

records.extend_lease(db, spec.name, args.key, args.lease)
if args.unacknowledged or record.unacknowledged then
  record.unacknowledged = args.unacknowledged
  records.save(db, spec.name, args.key, record)
end
if args.announce then
  redis.call('SET', keys.writing(db, args.source, args.object), writes.writer_name(args), 'PX', WRITING_FOR)
end

local stored = budget.load(db, args.qps)
budget.note_answers(db, stored, args.prompt or 0, args.slow or 0)
local wait = (not args.has_turn or budget.is_paused(db, stored)) and budget.take_turn(db, stored, args.qps) or 0
budget.save(db, stored)
return {'wait', wait, wait > 0 and budget.is_careful(db, stored) and 1 or 0}
