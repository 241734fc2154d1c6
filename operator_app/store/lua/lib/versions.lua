-- resourceVersions are integers of any size, so they are compared as text and never turned into Lua numbers.
local M = {}

function M.is_decimal(version)
  return string.find(version, '^%d+$') ~= nil
end

-- An aggregated API may use versions that have no order. For those, any change counts as newer.
function M.newer(a, b)
  if not (M.is_decimal(a) and M.is_decimal(b)) then return a ~= b end
  if #a ~= #b then return #a > #b end
  return a > b
end

return M
