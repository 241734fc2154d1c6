-- A selector is a list of {key, operator, values}. An object's labels are one string: ",app=web,tier=db,".
local M = {}

function M.matches(selector, labels)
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

return M
