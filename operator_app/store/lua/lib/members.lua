-- The live processes, and which build of each controller is in force (G4).
-- A build is a revision with its declarations. Builds rank by when they were first seen.
--- uses wake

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

-- Which of the cluster and the database that this state belongs to is not the caller's, if either.
local function foreign_owner()
  local owner = call('HMGET', META, 'cluster', 'database')
  if owner[1] and args.cluster and not same_cluster(cjson.decode(owner[1]), args.cluster) then return 'cluster' end
  if owner[2] and args.database and owner[2] ~= args.database then return 'database' end
end

local function has_live_informer()
  for id, process in pairs(members()) do
    if process.role == 'informer' and id ~= args.id and is_alive(id) then return true end
  end
end

-- A heartbeat. args: id, role, build, rank, process (as JSON), lease, new_epoch, counters, cluster, database,
-- epoch and beats (as last seen), offers (plans by controller; may be left out once registered).
-- Returns the reply's common part, with `refused` or `unknown` set when the caller is not a member.
local function beat()
  local beats = epoch and call('HINCRBY', META, 'beats', 1)
  -- A counter that went back means that an old snapshot was loaded under the same server (G9).
  if not epoch or (epoch == args.epoch and beats <= args.beats) then begin_epoch() end
  local foreign = foreign_owner()
  if foreign then
    if args.role ~= 'informer' or has_live_informer() then
      dismiss(args.id)
      return {refused = foreign}
    end
    begin_epoch()
  end

  local changed = false
  for _, id in ipairs(call('ZRANGEBYSCORE', P .. 'alive', '-inf', now)) do
    dismiss(id)
    changed = true
  end
  if args.role == 'informer' then
    if args.database then call('HSETNX', META, 'database', args.database) end
    if args.cluster and call('HSETNX', META, 'cluster', cjson.encode(args.cluster)) == 1 then
      for id, process in pairs(members()) do
        if process.cluster and not same_cluster(process.cluster, args.cluster) then
          dismiss(id)
          changed = true
        end
      end
    end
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
    call('ZREMRANGEBYRANK', P .. 'builds', 0, -1001)
    changed = true
  end
  if changed then elect() end
  if not (known or args.offers) then return {unknown = true} end
  return {epoch = epoch, beats = call('HINCRBY', META, 'beats', 1), rank = rank_of(args.build)}
end
