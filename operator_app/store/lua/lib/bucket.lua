-- Each primary's leaky bucket, and the backoff of one that keeps writing while its bucket is full (G7).
-- That is nearly always a fight: another writer keeps undoing its changes.
local database = require('database')
local keys = require('keys')

local M = {}

-- {burst, per_second}: a person's override, or the code's.
function M.limit(db, spec)
  local override = redis.call('HGET', keys.limits(db), spec.name)
  return override and cjson.decode(override) or spec.rate_limit
end

-- Counts one run, or returns how many milliseconds the run has to wait for room.
function M.add_to_bucket(db, spec, record)
  local limit, level = M.limit(db, spec), -math.huge
  if record.backed_off then
    level = limit.burst - 1 -- A backoff earns one run, not a new burst.
  elseif record.bucket_level then
    level = math.min(record.bucket_level - (db.now - record.bucket_at) * limit.per_second / 1000, limit.burst)
  end
  local overflow = level + 1 - limit.burst
  if overflow > 1e-6 then return overflow * 1000 / limit.per_second end
  record.bucket_full = overflow > -1 or nil
  record.bucket_level, record.bucket_at = math.max(0, level) + 1, db.now
end

function M.refund(record)
  record.bucket_level = math.max(0, record.bucket_level - 1)
end

function M.reset_fight(record)
  record.fight_since, record.wrote_at, record.rival = nil, nil, nil
  record.was_throttled, record.fight_backoffs, record.backed_off = nil, nil, nil
end

-- Whether the run that starts `at` follows closely on others that wrote while the bucket was full.
function M.continues_fight(db, spec, record, at)
  return record.bucket_full and record.fight_since
    and (record.backed_off or at - record.wrote_at <= math.max(5000, 3000 / M.limit(db, spec).per_second))
end

-- Takes note of a run that has ended. Returns how many milliseconds the primary has to back off, if it has to.
function M.fight_backoff(db, spec, record, outcome)
  local continues, backed_off = M.continues_fight(db, spec, record, record.started_at), record.backed_off
  record.backed_off = nil
  if not record.bucket_full or (backed_off and not outcome.wrote) then return M.reset_fight(record) end
  if not outcome.wrote then return end
  if not continues then
    M.reset_fight(record)
    record.fight_since = db.now
  end
  record.wrote_at, record.rival = db.now, outcome.rival or record.rival
  -- Do not back off again yet: this run may have ended the fight.
  if backed_off then return end
  if not record.was_throttled or db.now - record.fight_since < spec.first_fight_backoff then return end
  record.fight_backoffs, record.backed_off = (record.fight_backoffs or 0) + 1, true
  database.count(db, 'fight_backoffs', spec.name)
  return math.min(spec.first_fight_backoff * 2 ^ (record.fight_backoffs - 1), spec.max_fight_backoff)
end

return M
