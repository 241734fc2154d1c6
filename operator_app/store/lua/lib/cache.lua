-- The cache of one source. It holds the newest version that anyone has seen, whether from the watch or from the
-- response to a write (G6), and every step from one version to the next wakes those who depend on it (G4).
--- uses wake labels

-- resourceVersions are integers of any size, so they are never turned into numbers.
local function is_decimal(version) return string.find(version, '^%d+$') ~= nil end

local function newer(a, b)
  if not (is_decimal(a) and is_decimal(b)) then return a ~= b end
  if #a ~= #b then return #a > #b end
  return a > b
end

local has_readers = memoized(function(sid) return call('EXISTS', P .. 'readers:' .. sid) == 1 end)

local function transition_id(sid, key, old_version, new_version)
  return sid .. '\0' .. key .. '\0' .. old_version .. '\0' .. new_version
end

local function wake_list_readers(sid, key, old, new, cause, transition)
  local index = 'readers:' .. sid
  if count_range(P .. index, 'L') == 0 then return end
  local labels = {[''] = true}
  for label in string.gmatch((old and old[LABELS] or '') .. (new and new[LABELS] or ''), '[^,]+') do
    labels[label] = true
  end
  for namespace in pairs({[''] = true, [namespace_of(key)] = true}) do
    for label in pairs(labels) do
      local prefix = list_prefix(namespace, label)
      local member = range(P .. index, prefix, nil, 1)[1]
      while member do
        local target = string.match(member, '^%Z*')
        local selector = cjson.decode(string.sub(target, #prefix + 1))
        if (old and matches(selector, old[LABELS])) or (new and matches(selector, new[LABELS])) then
          wake_subscribers(index, target, sid, cause, transition)
        end
        member = range(P .. index, prefix, target .. '\1', 1)[1]
      end
    end
  end
end

local function wake_as_primary(plan, key, old, new, cause, transition)
  local own = {what = cause.what, source = cause.source, key = key, writer = cause.writer}
  if not new then
    own.gone, own.left = true, plan.selective and is_finalized_by(old, plan) or nil
    return wake(plan, key, own)
  end
  if old and old[UID] == new[UID] then
    if plan.status and old[SHAPE] == new[SHAPE] then return count('filtered', 'status') end
    own.urgent = (new[DELETING] and not old[DELETING]) or (old[SPEC] ~= new[SPEC] and not cause.inside) or nil
  end
  own.background = cause.background
  wake(plan, key, own, transition)
end

local function wake_dependents(sid, key, old, new, cause)
  local transition = transition_id(sid, key, old and old[RV] or '', new and new[RV] or 'gone')
  for _, plan in ipairs(all_plans()) do
    if plan.primary == sid then wake_as_primary(plan, key, old, new, cause, transition) end
  end
  for owner in pairs({[old and old[OWNER] or ''] = true, [new and new[OWNER] or ''] = true}) do
    local controller, primary = string.match(owner, '^(%Z*)%z(.*)$')
    local plan = controller and plan_of(controller)
    local use = plan and use_of(plan, sid)
    if use and use.owned then wake(plan, primary, cause, transition) end
  end
  if has_readers(sid) then
    wake_subscribers('readers:' .. sid, 'O' .. key, sid, cause, transition)
    wake_list_readers(sid, key, old, new, cause, transition)
  end
end

local function index_object(sid, key, head, command)
  local function change(index, member)
    if command == 'ZADD' then call(command, index, 0, member) else call(command, index, member) end
  end
  change(P .. 'keys:' .. sid, key)
  if head[OWNER] ~= '' then change(P .. 'children:' .. sid, head[OWNER] .. '\0' .. key) end
  for label in string.gmatch(head[LABELS], '[^,]+') do change(P .. 'labels:' .. sid, label .. '\0' .. key) end
end

-- Who made a change. A primary of ours is written "<controller> <key>"; anyone else, as their field manager.
local function describe(sid, key, old, new, writer, background)
  local manager = new and new[MANAGER] or nil
  local controller = manager and string.match(manager, '^operator%-app/(.*)')
  if not writer and (manager == '' or controller and plan_of(controller)) then
    -- An object with no managedFields names nobody, and whoever only removes a field leaves no trace.
    -- So a change counts as ours only while a run is writing.
    writer, manager = call('GET', P .. 'writing:' .. sid .. ':' .. key), nil
  end
  return {
    what = not new and 'deleted' or old and old[UID] == new[UID] and 'changed' or 'added',
    source = sid, key = key, writer = writer or (manager ~= '' and manager or nil),
    inside = writer and true or nil, background = background,
  }
end

local ORPHANING, MONTH = MANAGER + 1, 30 * 86400

local function put(sid, key, old, new, head_text, body, writer, background)
  -- The garbage collector wipes the only sign of --cascade=orphan within moments, often before a run can look.
  if new[ORPHANING] then call('SET', P .. 'orphaned:' .. new[UID], 1, 'EX', MONTH) end
  call('HSET', P .. 'heads:' .. sid, key, head_text)
  call('HSET', P .. 'bodies:' .. sid, key, body)
  if not old or old[OWNER] ~= new[OWNER] or old[LABELS] ~= new[LABELS] then
    if old then index_object(sid, key, old, 'ZREM') end
    index_object(sid, key, new, 'ZADD')
  end
  wake_dependents(sid, key, old, new, describe(sid, key, old, new, writer, background))
end

local function remove(sid, key, old, writer)
  call('HDEL', P .. 'heads:' .. sid, key)
  call('HDEL', P .. 'bodies:' .. sid, key)
  index_object(sid, key, old, 'ZREM')
  wake_dependents(sid, key, old, nil, describe(sid, key, old, nil, writer))
end

-- A tombstone {version, uid} stands for an object that a run removed, until the watch has said so too.
-- It has no uid when the object only left the selector, since that object may come back.
local function tombstones_key(sid, scope) return P .. 'tombstones:' .. sid .. ':' .. scope end

local function tombstone_of(sid, scope, key)
  local text = call('HGET', tombstones_key(sid, scope), key)
  return text and cjson.decode(text)
end

local function is_buried(tombstone, head)
  return tombstone and (tombstone[UID] == head[UID] or not newer(head[RV], tombstone[RV]))
end

-- While a scope is listed: the keys that the list has shown, and those that runs have written meanwhile.
local function listed_key(sid, scope) return P .. 'listed:' .. sid .. ':' .. scope end
local function written_key(sid, scope) return P .. 'written:' .. sid .. ':' .. scope end
