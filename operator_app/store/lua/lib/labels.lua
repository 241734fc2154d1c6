-- Selectors are lists of {key, operator, values}. Labels are one string: ",app=web,tier=db,".

local function matches(selector, labels)
  for _, requirement in ipairs(selector) do
    local key, operator, found = requirement[1], requirement[2], false
    if operator == 'exists' or operator == 'absent' then
      found = string.find(labels, ',' .. key .. '=', 1, true) ~= nil
    end
    for _, value in ipairs(requirement[3]) do
      found = found or string.find(labels, ',' .. key .. '=' .. value .. ',', 1, true) ~= nil
    end
    if found ~= (operator == 'in' or operator == 'exists') then return false end
  end
  return true
end

-- A list's subscription is filed under one label that it requires, so a change looks at few selectors.
local function list_prefix(namespace, label) return 'L' .. namespace .. '\1' .. label .. '\1' end
