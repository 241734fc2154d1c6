-- Reports on a fetch, from whichever process made it. The success of a whole source goes to store_result.lua.
-- args: a report (see lib/fetches.lua), and one of
--   lease, slow: it is still under way; `slow` is a note for the console
--   error, jitter, hung: it failed
--   none of these: it found `value` for its key, or none
-- Returns 1 for the failure of a source that had none, whose traceback is worth logging.
local database = require('database')
local fetches = require('fetches')
local keys = require('keys')
local sources = require('sources')
local targets = require('targets')
local traffic = require('traffic')
local values = require('values')

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
local id, fetch = args.source, args.fetch
local failure = fetches.failure(db, id, fetch)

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
  fetches.schedule(db, id, fetch, retry_at)
  if args.type == 'polling' then
    sources.set_scoped(db, id, '', 'state', 'failing')
    sources.set_scoped(db, id, '', 'error', args.error)
  end
end

local function store_value()
  values.set(db, id, fetch, args.value or false)
  traffic.save(db)
  if failure and failure.seen then
    values.wake_readers(db, id, targets.ONE .. fetch, {what = 'source synced', source = id})
  end
  fetches.note_success(db, args)
end

if args.lease then
  fetches.renew(db, args, args.lease)
  if args.slow and not fetches.is_outdated(db, args) then
    redis.call('SET', keys.slow_fetch(db, id), args.slow, 'PX', args.lease)
  end
  return
end
fetches.end_fetch(db, args)
if fetches.is_outdated(db, args) or not sources.is_wanted(db, id) then return end
if not args.error then return store_value() end
local is_first = 1 - redis.call('EXISTS', keys.fetch_failures(db, id))
store_failure()
return is_first
