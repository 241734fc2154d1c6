#!lua flags=no-writes
-- One bounded step through some indexes at once, so that a member that moves between them is seen exactly once.
-- args: indexes, prefix, after, search (in lower case), limit, and to split the queued primaries: controller, gated.
-- Returns for each index {the last member looked at, or '' at its end, then the matches}.
--- uses epoch showing
local STEP = (args.search ~= '' or args.gated ~= nil) and 2000 or args.limit
local plan, reply = args.controller and plan_of(args.controller), {}
for position, index in ipairs(args.indexes) do
  local members, found = range(P .. index, args.prefix, args.after, STEP), {''}
  local is_split = plan and args.gated ~= nil and index == 'state:' .. plan.name .. ':queued'
  for at, member in ipairs(members) do
    if string.find(string.lower(member), args.search, 1, true)
        and not (is_split and is_gated(plan, load(plan.name, member)) ~= args.gated) then
      found[#found + 1] = member
    end
    if at == STEP or #found > args.limit then
      found[1] = member
      break
    end
  end
  reply[position] = found
end
return reply
