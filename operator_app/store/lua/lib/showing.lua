-- The gate as people are told of it: the same tests as in claim.lua, with no side effects.
--- uses settle

local function is_shut(plan, scope, queue)
  if not is_restored() or is_stopped(plan) then return true end
  if queue == 'leaving' then return not readiness(plan.primary, plan.namespaces, scope) end
  return #blockers(plan, scope) > 0
end

local known_gates = {}

local function is_gated(plan, record)
  if record.state ~= 'queued' or not record.queue then return false end
  local gate = plan.name .. '\0' .. record.scope .. '\0' .. record.queue
  if known_gates[gate] == nil then known_gates[gate] = is_shut(plan, record.scope, record.queue) end
  return known_gates[gate]
end
