-- Puts what a run learned from the API server into the cache, ahead of the watch (G6), and strikes the
-- transitions that the run itself made from its pending wake-ups (G5).
-- args.results: {source, scope, key, base, uid, version, outside}; each takes a head and a body from ARGV.
--   base: the version that the write replaced ('' for a create), present only if the write is provably its own
--   uid, version: the object that is gone, as last seen, when there is no head
--   outside: the object no longer matches the selector
--- uses cache

local function write_through(result, head_text, body)
  local sid, scope, key = result.source, result.scope, result.key
  local state = source(sid)
  local listing = state['listing:' .. scope]
  local covered = listing or state['watermark:' .. scope]
  if not covered then return end
  local writer = result.base and args.controller .. ' ' .. args.key
  local old = head_of(sid, key)
  if head_text == '' then
    if old and old[UID] == result.uid then
      call('HSET', tombstones_key(sid, scope), key, cjson.encode({old[RV], old[UID]}))
      remove(sid, key, old, writer)
    elseif listing and is_decimal(result.version) and not (old and newer(old[RV], result.version)) then
      -- The page that holds it may be yet to come.
      local tombstone = tombstone_of(sid, scope, key)
      if not (tombstone and newer(tombstone[RV], result.version)) then
        call('HSET', tombstones_key(sid, scope), key, cjson.encode({result.version, result.uid}))
      end
      if old then remove(sid, key, old, writer) end
    end
    return
  end
  local new = cjson.decode(head_text)
  if not is_decimal(new[RV]) or not newer(new[RV], covered) or (old and not newer(new[RV], old[RV])) then return end
  if is_buried(tombstone_of(sid, scope, key), new) then return end
  if result.outside then
    if old then
      call('HSET', tombstones_key(sid, scope), key, cjson.encode({new[RV]}))
      remove(sid, key, old, writer)
    end
    return
  end
  call('HDEL', tombstones_key(sid, scope), key)
  if listing then call('SADD', written_key(sid, scope), key) end
  put(sid, key, old, new, head_text, body, writer)
end

local function record_results()
  for index, result in ipairs(args.results or {}) do
    local head_text = ARGV[2 * index]
    write_through(result, head_text, ARGV[2 * index + 1])
    if result.base then
      local version = (head_text == '' or result.outside) and 'gone' or cjson.decode(head_text)[RV]
      local transition = transition_id(result.source, result.key, result.base, version)
      if call('HDEL', P .. 'pending:' .. args.token, transition) == 1 then count('filtered', 'own') end
      local writing = P .. 'writing:' .. result.source .. ':' .. result.key
      if call('GET', writing) == args.controller .. ' ' .. args.key then call('DEL', writing) end
    end
  end
end
