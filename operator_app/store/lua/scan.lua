#!lua flags=no-writes
-- One bounded step through some indexes at once, so that a member that moves between them is seen exactly once.
-- args: indexes, prefix, after, search (in lower case), limit, and to split the queued primaries: controller, gated.
-- Returns for each index {the last member looked at, or '' at its end, then the matches}.
--- uses epoch showing
local MOST_MEMBERS, SMALLEST_STEP = 1500, 50
local plan, reply, sizes, total = args.controller and plan_of(args.controller), {}, {}, 1
for position, index in ipairs(args.indexes) do
  sizes[position] = count_range(P .. index, args.prefix)
  total = total + sizes[position]
end
for position, index in ipairs(args.indexes) do
  -- A share by size lets all indexes get about equally far.
  local step = math.max(SMALLEST_STEP, math.ceil(MOST_MEMBERS * sizes[position] / total))
  if args.search == '' and args.gated == nil then step = math.min(step, args.limit) end
  local members, found = range(P .. index, args.prefix, args.after, step), {''}
  local is_split = plan and args.gated ~= nil and index == 'state:' .. plan.name .. ':queued'
  for at, member in ipairs(members) do
    if string.find(string.lower(member), args.search, 1, true)
        and not (is_split and is_gated(plan, load(plan.name, member)) ~= args.gated) then
      found[#found + 1] = member
    end
    if at == step or #found > args.limit then
      found[1] = member
      break
    end
  end
  reply[position] = found
end
return reply
