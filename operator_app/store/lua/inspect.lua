#!lua flags=no-writes
-- The records of some primaries, for people to read. args: controller, keys, and detail for their history,
-- subscriptions and children too. Returns one JSON text per key, or '' where there is no record.
--- uses epoch showing
local MOST = 200
local plan, reply = plan_of(args.controller), {}
for index, key in ipairs(args.keys) do
  local record = plan and load(plan.name, key)
  if record then
    local head = head_of(plan.primary, key)
    record.memo, record.token = nil, nil
    record.now, record.gated = now, is_gated(plan, record)
    record.annotated = head and head[PAUSED] or nil
    record.deleting = head and head[DELETING] or nil
    if args.detail then
      record.history = call('LRANGE', P .. 'history:' .. plan.name .. ':' .. key, 0, -1)
      record.reads = range(P .. 'reads:' .. plan.name, key .. '\0', nil, MOST)
      record.children = {}
      for _, use in ipairs(plan.sources) do
        if use.owned then
          record.children[use.name] = range(P .. 'children:' .. use.id, plan.name .. '\0' .. key .. '\0', nil, MOST)
        end
      end
    end
  end
  reply[index] = record and cjson.encode(record) or ''
end
return reply
