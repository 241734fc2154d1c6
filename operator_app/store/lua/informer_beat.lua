-- An informer's heartbeat (see lib/members.lua), which also shares out the sources.
-- args: also lease_token (a fresh one) and polls (the external sources whose code it has).
-- The reply adds `held`, by source id: {use, namespaces, token, wanted, enabled, undecided, primary, owners, relist},
-- and `failing`: why one of those that hold a gate cannot sync.
--- uses members release
local reply = beat()
if not reply.epoch or not args.cluster then return cjson.encode(reply) end

local declared, total = {}, 0
for _, plan in ipairs(all_plans()) do
  for _, use in ipairs(plan.sources) do
    if use.type ~= 'inbound' then
      if not declared[use.id] and use.type == 'kind' then total = total + 1 end
      local entry = declared[use.id] or {use = use, namespaces = table.concat(plan.namespaces, ',')}
      declared[use.id] = entry
      if not is_off(plan, use) then
        entry.enabled = true
        entry.gated = entry.gated or use.gated
        entry.owners = use.owned and (entry.owners or '') .. ',' .. plan.name or entry.owners
      end
      entry.primary = entry.primary or plan.primary == use.id or nil
    end
  end
end

local holding = 0
for _, sid in ipairs(call('SMEMBERS', P .. 'sources')) do
  if not declared[sid] then
    drop_cache(sid)
    call('DEL', P .. 'source:' .. sid)
    call('SREM', P .. 'sources', sid)
  elseif source(sid).holder == args.id and declared[sid].use.type == 'kind' then
    holding = holding + 1
  end
end

local informers = 0
for _, process in pairs(members()) do
  if process.role == 'informer' and process.cluster then informers = informers + 1 end
end
local share = math.ceil(total / informers)

local function acquire(sid)
  call('SADD', P .. 'sources', sid)
  set_source(sid, 'holder', args.id)
  set_source(sid, 'token', args.lease_token)
  -- The flags of the last holder say nothing about this one (G1).
  set_source(sid, 'state', 'syncing')
  for field in pairs(hash(P .. 'source:' .. sid)) do
    if string.find(field, '^state:') or string.find(field, '^error') or string.find(field, '^serial:') then
      set_source(sid, field, false)
    end
  end
end

local function failure_of(sid)
  for field, state in pairs(source(sid)) do
    local suffix = state == 'failing' and string.match(field, '^state(.*)$')
    if suffix then return source(sid)['error' .. suffix] end
  end
end

reply.held = {}
for sid, entry in pairs(declared) do
  local is_kind = entry.use.type == 'kind'
  if is_kind and source(sid).holder == args.id and holding > share then
    release_source(sid)
    holding = holding - 1
  elseif not source(sid).holder and (is_kind and holding < share or args.polls[sid]) then
    acquire(sid)
    holding = holding + (is_kind and 1 or 0)
  end
  if source(sid).holder == args.id then
    entry.token, entry.relist = source(sid).token, source(sid).relist
    -- Until the switches are back from SQL, a source that is off would look wanted.
    entry.undecided = not opens_at()
    entry.wanted = is_wanted(sid)
    reply.held[sid] = entry
    local failure = is_kind and entry.gated and failure_of(sid)
    if failure then reply.failing = 'The source ' .. entry.use.name .. ' is failing: ' .. failure end
  end
end
return cjson.encode(reply)
