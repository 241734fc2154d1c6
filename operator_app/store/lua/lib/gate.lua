-- Plans, switches and sync flags: what decides whether a cache may be read and a controller may run (G1, G8).
--- uses base

local plan_of, known_plans = memoized(function(controller)
  local text = call('HGET', P .. 'plans', controller)
  return text and cjson.decode(text)
end)

local all_plans, known_plan_lists = memoized(function()
  local plans = {}
  for _, controller in ipairs(call('HKEYS', P .. 'plans')) do plans[#plans + 1] = plan_of(controller) end
  return plans
end)

local switches, known_switches = memoized(function() return hash(P .. 'off') end)

local function is_off(plan, use) return switches()[plan.name .. '\0' .. use.name] ~= nil end

local function is_stopped(plan) return is_off(plan, plan.sources[1]) end

-- How a controller uses a source, or nil when it does not or has switched it off.
local function use_of(plan, sid)
  for _, use in ipairs(plan.sources) do
    if use.id == sid then return not is_off(plan, use) and use or nil end
  end
end

local informer_is_alive = memoized(is_alive)

local source = memoized(function(sid) return hash(P .. 'source:' .. sid) end)

-- Keeps the copy that `source` remembers in step. A false value removes the field.
local function set_source(sid, field, value)
  source(sid)[field] = value or nil
  if value then call('HSET', P .. 'source:' .. sid, field, value) else call('HDEL', P .. 'source:' .. sid, field) end
end

local function is_held(sid)
  local holder = source(sid).holder
  return holder and informer_is_alive(holder)
end

-- Each watched namespace has its own watermark and flag. The scope '' is the whole cluster.
local function scope_of(namespaces, key) return #namespaces > 0 and namespace_of(key) or '' end

-- 'synced', 'absent' or false. The namespace '' asks about every watched one.
local function readiness(sid, namespaces, namespace)
  local state = source(sid)
  if not is_held(sid) then return false end
  if state.state == 'absent' then return 'absent' end
  if state.state ~= 'active' then return false end
  local scopes = {''}
  if #namespaces > 0 and state.namespaced then scopes = namespace == '' and namespaces or {namespace} end
  for _, scope in ipairs(scopes) do
    if state['state:' .. scope] ~= 'synced' then return false end
  end
  return 'synced'
end

-- The names of the sources that keep this controller's primaries in `scope` from running.
local function blockers(plan, scope)
  local names = {}
  for index, use in ipairs(plan.sources) do
    if is_off(plan, use) then
      if index == 1 then names[#names + 1] = use.name end
    elseif use.gated and readiness(use.id, plan.namespaces, scope) ~= 'synced' then
      names[#names + 1] = use.name
    end
  end
  return names
end

-- After Redis lost its state, nothing runs until SQL's decisions are back and old runs have had time to end.
local opens_at = memoized(function() return tonumber(call('HGET', META, 'opens_at')) end)

local function is_restored() return opens_at() and opens_at() <= now end

-- Whether some controller needs this source fed now.
local function is_wanted(sid)
  for _, plan in ipairs(all_plans()) do
    local use = use_of(plan, sid)
    if use and (not use.on_demand
        or call('EXISTS', P .. 'readers:' .. sid) == 1
        or count_range(P .. 'children:' .. sid, plan.name .. '\0') > 0) then
      return true
    end
  end
  return false
end

-- The fence against a deposed informer, and against a call that its sender gave up on and has since overtaken (G4).
local function holds_source()
  if source(args.source).token ~= args.token or not is_held(args.source) then return false end
  if args.scope and args.serial then
    local field = 'serial:' .. args.scope
    if args.serial < (tonumber(source(args.source)[field]) or 0) then return false end
    set_source(args.source, field, args.serial)
  end
  return true
end

local function fenced() return redis.error_reply('FENCED the lease is held by another process') end
