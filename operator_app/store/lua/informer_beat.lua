-- An informer's heartbeat, which also shares the sources out among the informers.
-- args: see lib/heartbeat.lua, and lease_token (a fresh one), polls (the ids of the sources whose code it has),
-- and namespace_versions: by lane, the version of the namespaces that it has.
-- The reply adds `assignments` (see membership.py) by source id, `failing` if one of those closes a gate, `has_peer`,
-- and `namespaces`: {version, names} by lane, where the caller's are out of date.
local database = require('database')
local heartbeat = require('heartbeat')
local keys = require('keys')
local leaving = require('leaving')
local members = require('members')
local namespaces = require('namespaces')
local scopes = require('scopes')
local sources = require('sources')
local specs = require('specs')
local util = require('util')

local db, args = database.open_any(KEYS[1]), cjson.decode(ARGV[1])
local reply = heartbeat.beat(db, args)
if not reply.epoch or not args.cluster then return cjson.encode(reply) end

-- What all controllers together need of each source, by id. `owners` is a set, and `lanes` has the limited specs.
local function collect_needs()
  local needs = {}
  for _, spec in ipairs(specs.all(db)) do
    for _, ref in ipairs(spec.sources) do
      if ref.type ~= 'inbound' then
        local need = needs[ref.id] or {ref = ref, lanes = {}, owners = {}}
        needs[ref.id] = need
        need.cluster_wide = need.cluster_wide or not namespaces.is_limited(spec)
        need.lanes[specs.lane(spec)] = namespaces.is_limited(spec) and spec or nil
        need.primary = need.primary or spec.primary == ref.id
        if not specs.is_off(db, spec, ref) then
          -- An old informer stays ready when a source fails that only a candidate needs.
          need.enabled, need.gated = true, need.gated or (ref.gated and (not spec.trial or spec.build == args.build))
          need.owners[spec.name] = need.owners[spec.name] or ref.owned or nil
        end
      end
    end
  end
  return needs
end

-- Up to how many kinds the caller takes, how many it may keep, and whether it has a peer. Kinds go to the informers
-- that reach the API server. While none does, no kind that has a holder moves.
local function share_of(needs)
  local kinds, informers, good, own = 0, 0, 0, nil
  for _, need in pairs(needs) do
    if need.ref.type == 'kind' then kinds = kinds + 1 end
  end
  for id, process in pairs(members.all(db)) do
    if process.role == 'informer' and process.cluster then
      informers, good = informers + 1, good + (process.contact == 'good' and 1 or 0)
      if id == args.id then own = process.contact end
    end
  end
  local has_peer = informers > 1
  if good == 0 then return math.ceil(kinds / informers), kinds, has_peer end
  if own ~= 'good' then return 0, own == 'lost' and 0 or kinds, has_peer end
  return math.ceil(kinds / good), math.ceil(kinds / good), has_peer
end

-- The author's code decides which rows there are and what their keys are, so the build in force is preferred.
local function may_hold_rows(id)
  local in_force
  for _, spec in ipairs(specs.all(db)) do
    if spec.primary == id then in_force = in_force or spec.build end
  end
  for _, process in pairs(in_force ~= args.build and members.all(db) or {}) do
    if process.role == 'informer' and process.cluster and process.build == in_force then return false end
  end
  return true
end

local function acquire(id)
  redis.call('SADD', keys.sources(db), id)
  -- What the last holder reported says nothing about this one (G1).
  for _, scope in ipairs(scopes.of(db, id)) do
    sources.set_scoped(db, id, scope, 'state', false)
    sources.set_scoped(db, id, scope, 'error', false)
    sources.set_scoped(db, id, scope, 'forbidden', false)
    sources.set_scoped(db, id, scope, 'serial', 0)
  end
  sources.set(db, id, 'holder', args.id)
  sources.set(db, id, 'token', args.lease_token)
  sources.set(db, id, 'state', 'syncing')
  sources.set(db, id, 'error', false)
  sources.set(db, id, 'serial', 0)
end

-- A namespace that has joined at runtime is left out: one tenant's missing Role must not make the informer unready.
local function failure_of(id, need)
  if sources.get(db, id).state == 'failing' then return sources.get(db, id).error end
  local failing = util.to_set(redis.call('SMEMBERS', keys.failing(db, id)))
  if failing[''] then return sources.get_scoped(db, id, '', 'error') end
  for _, spec in pairs(next(failing) and need.lanes or {}) do
    for _, scope in ipairs(spec.namespace_source == '' and spec.namespaces or {}) do
      if failing[scope] then return sources.get_scoped(db, id, scope, 'error') end
    end
  end
end

-- Replaces the specs by the names of their lanes, and sends the namespaces that the caller lacks.
local function describe_lanes(need)
  local lanes = {}
  for lane, spec in pairs(need.lanes) do
    lanes[#lanes + 1] = lane
    local version = namespaces.version(db, spec)
    if version ~= args.namespace_versions[lane] and not reply.namespaces[lane] then
      reply.namespaces[lane] = {version, redis.call('SMEMBERS', namespaces.set_of(db, spec))}
    end
  end
  need.lanes = lanes
end

local function searches_in(id)
  local due = {}
  for _, spec in ipairs(specs.all(db)) do
    if spec.primary == id and not spec.trial then leaving.add_searches(db, spec, due) end
  end
  return due
end

local needs, polls, holding = collect_needs(), util.to_set(args.polls), 0
for _, id in ipairs(redis.call('SMEMBERS', keys.sources(db))) do
  if not needs[id] then
    scopes.drop_source(db, id)
  elseif sources.get(db, id).holder == args.id and needs[id].ref.type == 'kind' then
    holding = holding + 1
  end
end

local takes, keeps, has_peer = share_of(needs)
reply.assignments, reply.namespaces, reply.has_peer = {}, {}, has_peer
for id, need in pairs(needs) do
  local source, is_kind = sources.get(db, id), need.ref.type == 'kind'
  if is_kind and source.holder == args.id and holding > keeps then
    sources.release(db, id)
    holding = holding - 1
  elseif need.ref.type == 'rows' and not may_hold_rows(id) then
    if source.holder == args.id then sources.release(db, id) end
  elseif not source.holder and (is_kind and holding < takes or polls[id]) then
    acquire(id)
    holding = holding + (is_kind and 1 or 0)
  end
  if source.holder == args.id then
    need.token, need.relist, need.wanted = source.token, source.relist, sources.is_wanted(db, id)
    -- Until the switches are back from SQL, a source that is off would look wanted.
    need.undecided = not db.opens_at
    need.searches = searches_in(id)
    local failure = is_kind and need.gated and failure_of(id, need)
    describe_lanes(need)
    reply.assignments[id] = need
    if failure then reply.failing = 'The source ' .. need.ref.name .. ' is failing: ' .. failure end
  end
end
return cjson.encode(reply)
