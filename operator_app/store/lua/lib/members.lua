-- The live processes, and which build of each controller is in force (G4).
-- A build is a revision with its declarations. Builds rank by when they were first seen.
--- uses wake

local OUTAGE, MOST_BUILDS = 3000, 1000

local function members()
  local found = {}
  for id, text in pairs(hash(P .. 'processes')) do found[id] = cjson.decode(text) end
  return found
end

-- Without the right to read kube-system's uid, a process knows its cluster only by address.
local function same_cluster(a, b)
  if a.uid and b.uid then return a.uid == b.uid end
  return a.address == b.address
end

local function release_source(sid)
  set_source(sid, 'holder', false)
  set_source(sid, 'token', false)
end

local function dismiss(id)
  call('ZREM', P .. 'alive', id)
  call('HDEL', P .. 'processes', id)
  call('DEL', P .. 'offers:' .. id)
  for _, sid in ipairs(call('SMEMBERS', P .. 'sources')) do
    if source(sid).holder == id then release_source(sid) end
  end
end

local function rank_of(build) return tonumber(call('ZSCORE', P .. 'builds', build)) or 0 end

-- A worker's offer beats an informer's, which only fills in so that caches sync before any worker is up.
local function elect()
  local best, any_informer = {}, false
  for id, process in pairs(members()) do
    any_informer = any_informer or process.role == 'informer'
    local offer = {works = process.role == 'worker', rank = rank_of(process.build), build = process.build}
    for controller, text in pairs(hash(P .. 'offers:' .. id)) do
      local rival = best[controller]
      if not rival or (offer.works and not rival.works) or (offer.works == rival.works
          and (offer.rank > rival.rank or (offer.rank == rival.rank and offer.build > rival.build))) then
        best[controller] = {works = offer.works, rank = offer.rank, build = offer.build, text = text}
      end
    end
  end
  for _, controller in ipairs(call('HKEYS', P .. 'plans')) do
    if any_informer and not best[controller] then
      call('HDEL', P .. 'plans', controller)
      call('SADD', P .. 'retired', controller)
      known_plans[controller] = false
    end
  end
  for controller, offer in pairs(best) do
    local before = plan_of(controller)
    if not before or (before.build ~= offer.build and (offer.works or offer.rank > rank_of(before.build))) then
      call('HSET', P .. 'plans', controller, offer.text)
      call('SREM', P .. 'retired', controller)
      known_plans[controller] = nil
    end
    local plan = plan_of(controller)
    local last_worked = call('HGET', P .. 'worked', controller)
    if offer.works then call('HSET', P .. 'worked', controller, offer.build) end
    if not before or before.primary ~= plan.primary or (offer.works and last_worked and last_worked ~= offer.build) then
      wake_all(plan, {what = 'new revision'})
    end
  end
  known_plan_lists[''] = nil
  open_gates()
end

local function begin_epoch()
  call('DEL', META)
  call('HSET', META, 'epoch', args.new_epoch, 'run_id', run_id(), 'began', now)
  epoch, P = args.new_epoch, ROOT .. 'e' .. args.new_epoch .. ':'
end

-- Which of the cluster and the database that this state belongs to is not the process's, if either.
-- The second result names one that the process cannot reach, and so cannot compare.
local function compare_owner(process)
  local cluster, database = unpack(call('HMGET', META, 'cluster', 'database'))
  if cluster and process.cluster and not same_cluster(cjson.decode(cluster), process.cluster) then return 'cluster' end
  if database and process.database and database ~= process.database then return 'database' end
  return nil, (cluster and not process.cluster and 'cluster') or (database and not process.database and 'database')
end

local function owner_is_alive()
  for id, process in pairs(members()) do
    local foreign, unproven = compare_owner(process)
    if id ~= args.id and is_alive(id) and not foreign and not unproven then return true end
  end
end

-- Binds the state to an informer's cluster and database, and returns whether that put anyone out.
local function take_ownership()
  local bound = (args.database and call('HSETNX', META, 'database', args.database) or 0)
    + (args.cluster and call('HSETNX', META, 'cluster', cjson.encode(args.cluster)) or 0)
  if bound == 0 then return false end
  call('DEL', P .. 'proven')
  local changed = false
  for id, process in pairs(members()) do
    local foreign, unproven = compare_owner(process)
    if id ~= args.id and (foreign or (unproven and process.build ~= args.build)) then
      dismiss(id)
      changed = true
    end
  end
  return changed
end

-- An old snapshot can be loaded with no new run_id to show for it. What the caller saw last gives it away (G9).
local function went_back()
  local beats = call('HINCRBY', META, 'beats', 1)
  if epoch == args.epoch then return beats <= args.beats end
  return args.epoch and tonumber(call('HGET', META, 'began')) < args.began
end

-- When nobody could reach Redis, the first to return must not take all workers for dead: an old revision would win.
local function forgive_outage()
  if epoch == args.epoch and now - (tonumber(call('HGET', META, 'beat_at')) or now) > OUTAGE then
    for id, process in pairs(members()) do
      if process.role == 'worker' then call('ZADD', P .. 'alive', 'GT', now + OUTAGE, id) end
    end
  end
  call('HSET', META, 'beat_at', now)
end

-- A heartbeat. args: id, role, build, process (as JSON), lease, new_epoch, counters, cluster, database,
-- epoch, began, beats and rank (as last seen), offers (plans by controller; may be left out once registered).
-- Returns the reply's common part, or, to a caller that is not a member, one of evicts, refused, unproven and unknown.
local function beat()
  if (string.match(call('INFO', 'memory'), 'maxmemory_policy:(%S+)') or 'noeviction') ~= 'noeviction' then
    call('DEL', META)  -- Keys may be missing already.
    return {evicts = true}
  end
  if not epoch or went_back() then begin_epoch() end
  local foreign, unproven = compare_owner(args)
  if foreign and args.role == 'informer' and not owner_is_alive() then
    begin_epoch()
    foreign = nil
  end
  -- With SQL or the API server down, a process is let in if its code is known to be this operator's.
  if foreign or (unproven and not call('ZSCORE', P .. 'proven', args.build)) then
    if call('HEXISTS', P .. 'processes', args.id) == 1 then
      dismiss(args.id)
      elect()
    end
    return {refused = foreign, unproven = unproven or nil}
  end

  forgive_outage()
  local changed = false
  for _, id in ipairs(call('ZRANGEBYSCORE', P .. 'alive', '-inf', now)) do
    dismiss(id)
    changed = true
  end
  if args.role == 'informer' and take_ownership() then changed = true end
  if not unproven and call('ZADD', P .. 'proven', now, args.build) == 1 then
    call('ZREMRANGEBYRANK', P .. 'proven', 0, -MOST_BUILDS - 1)
  end

  local known = call('HEXISTS', P .. 'processes', args.id) == 1
  if known or args.offers then
    call('HSET', P .. 'processes', args.id, args.process)
    call('ZADD', P .. 'alive', now + args.lease, args.id)
    for field, amount in pairs(args.counters) do call('HINCRBY', P .. 'counters', field, amount) end
  end
  if not known and args.offers then
    for controller, text in pairs(args.offers) do call('HSET', P .. 'offers:' .. args.id, controller, text) end
    call('ZADD', P .. 'builds', 'LT', args.rank or now, args.build)
    call('ZREMRANGEBYRANK', P .. 'builds', 0, -MOST_BUILDS - 1)
    changed = true
  end
  if changed then elect() end
  if not (known or args.offers) then return {unknown = true} end
  return {
    epoch = epoch, began = tonumber(call('HGET', META, 'began')), beats = call('HINCRBY', META, 'beats', 1),
    rank = rank_of(args.build),
  }
end
