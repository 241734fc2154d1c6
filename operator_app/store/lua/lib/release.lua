-- Discarding a source's cache. It wakes nobody, so it is only for a source that nobody wants.
--- uses gate

local function drop_cache(sid)
  for _, part in ipairs({'heads', 'bodies', 'keys', 'labels', 'children', 'values', 'fetches', 'due', 'failures'}) do
    call('UNLINK', P .. part .. ':' .. sid)
  end
  local fields = {}
  for field in pairs(source(sid)) do fields[#fields + 1] = field end
  for _, field in ipairs(fields) do
    local scope = string.match(field, '^%a+:(.*)$')
    if scope then
      for _, part in ipairs({'tombstones', 'listed', 'written'}) do call('UNLINK', P .. part .. ':' .. sid .. ':' .. scope) end
      set_source(sid, field, false)
    end
  end
end
