-- Reads objects for a run. The read and its subscription are one step, so no change falls between them (G4).
-- args: controller, key, token, results, source, namespace, and one of
--   object: a key    selector: as JSON, with anchor and after for later pages
--   children: true, with after    serves: true
-- Returns {'off'}, {'parked'} or {'ok', subscription, resource, cursor, then a key, a head and a body per object}.
--- uses reading
local PAGE = 500
if not use_of(plan, sid) then return {'off'} end
local reply = {'ok', '', source(sid).resource or '', ''}

local function add(key, head_text)
  reply[#reply + 1] = key
  reply[#reply + 1] = head_text
  reply[#reply + 1] = call('HGET', P .. 'bodies:' .. sid, key)
end

if args.children then
  -- Pruning is guarded by uid and version, so it is safe even on a cache that lags.
  local prefix = args.controller .. '\0' .. args.key .. '\0'
  local members = range(P .. 'children:' .. sid, prefix, args.after, PAGE)
  for _, member in ipairs(members) do
    local key = string.sub(member, #prefix + 1)
    add(key, call('HGET', P .. 'heads:' .. sid, key))
  end
  if #members == PAGE then reply[4] = cjson.encode({after = members[#members]}) end
  return reply
end

if args.serves then
  local state = source(sid).state
  if not is_held(sid) or state == 'syncing' or state == 'failing' or not source(sid).resource then
    return park('discovery')
  end
  reply[2] = subscribed('askers', '')
  return reply
end

local ready = readiness(sid, plan.namespaces, args.namespace)
if args.object then
  reply[2] = subscribed('readers', 'O' .. args.object)
  if not ready then return park() end
  local head_text = call('HGET', P .. 'heads:' .. sid, args.object)
  if head_text then add(args.object, head_text) end
  return reply
end

local selector = cjson.decode(args.selector)
local in_namespace = args.namespace == '' and '' or args.namespace .. '/'

-- The index ranges that hold every match of a requirement, or nil when it can match unlabelled objects.
local function ranges_of(requirement)
  if requirement[2] == 'exists' then return {requirement[1] .. '='} end
  if requirement[2] ~= 'in' then return nil end
  local prefixes = {}
  for index, value in ipairs(requirement[3]) do prefixes[index] = requirement[1] .. '=' .. value .. '\0' .. in_namespace end
  return prefixes
end

local function label_of(requirement)
  return requirement and requirement[2] == 'in' and #requirement[3] == 1 and requirement[1] .. '=' .. requirement[3][1] or ''
end

-- The anchor is the requirement that narrows the most, both the objects to look at and the readers to test.
local anchor = args.anchor
if not anchor then
  local least = count_range(P .. 'keys:' .. sid, in_namespace) + count_range(P .. 'readers:' .. sid, 'L') + 1
  anchor = 0
  for index, requirement in ipairs(selector) do
    local prefixes = ranges_of(requirement)
    if prefixes then
      local size = count_range(P .. 'readers:' .. sid, list_prefix(args.namespace, label_of(requirement)))
      for _, prefix in ipairs(prefixes) do size = size + count_range(P .. 'labels:' .. sid, prefix) end
      if size < least then anchor, least = index, size end
    end
  end
end
reply[2] = subscribed('readers', list_prefix(args.namespace, label_of(selector[anchor])) .. args.selector)
if not ready then return park() end

local index = P .. (anchor > 0 and 'labels:' or 'keys:') .. sid
local room = PAGE
for _, prefix in ipairs(anchor > 0 and ranges_of(selector[anchor]) or {in_namespace}) do
  local resumes = args.after and string.sub(args.after, 1, #prefix) == prefix
  if resumes or not args.after then
    local members = range(index, prefix, args.after, room)
    args.after = nil
    for _, member in ipairs(members) do
      local key = string.match(member, '%Z*$')
      local head, head_text = head_of(sid, key)
      if string.sub(key, 1, #in_namespace) == in_namespace and matches(selector, head[LABELS]) then add(key, head_text) end
    end
    room = room - #members
    if room == 0 then
      reply[4] = cjson.encode({anchor = anchor, after = members[#members]})
      break
    end
  end
end
return reply
