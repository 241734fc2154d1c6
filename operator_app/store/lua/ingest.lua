-- Applies a batch of watch events. Cache, wake-ups and watermark move together, or not at all (G4).
-- args: source, token, scope, watermark. ARGV: a key, a head and a body per event; no body means deleted.
--- uses epoch cache
if not holds_source() then return fenced() end
local sid, scope = args.source, args.scope
local any_tombstones = call('EXISTS', tombstones_key(sid, scope)) == 1

for i = 2, #ARGV, 3 do
  local key, head_text, body = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  local old, new, deleted = head_of(sid, key), cjson.decode(head_text), body == ''
  local tombstone = any_tombstones and tombstone_of(sid, scope, key)
  if is_buried(tombstone, new) then
    if deleted and (tombstone[UID] == new[UID] or tombstone[RV] == new[RV]) then
      call('HDEL', tombstones_key(sid, scope), key)
    elseif not deleted and newer(new[RV], tombstone[RV]) then
      -- Someone changed it just before a run deleted it.
      wake_dependents(sid, key, new, nil, describe(sid, key, new, new))
    end
  else
    if tombstone then call('HDEL', tombstones_key(sid, scope), key) end
    if deleted then
      if old and not (is_decimal(new[RV]) and newer(old[RV], new[RV])) then remove(sid, key, old) end
    elseif not old or newer(new[RV], old[RV]) then
      put(sid, key, old, new, head_text, body)
    end
  end
end
call('HSET', P .. 'source:' .. sid, 'watermark:' .. scope, args.watermark, 'contact', now)
