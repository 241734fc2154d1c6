#!lua flags=no-writes
-- Reads a cache for a webhook. It needs no lease and subscribes to nothing.
-- args: source, namespace ('' for all), and either object: a key, or selector: JSON
-- Returns {key, head, body} for each object. Returns nothing if the cache is not synced there, or the list is long.
local database = require('database')
local keys = require('keys')
local labels = require('labels')
local objects = require('objects')
local sources = require('sources')
local util = require('util')

local MAX_OBJECTS, MAX_BYTES = 2000, 2 ^ 20

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
local id, source = args.source, sources.get(db, args.source)
if source.state ~= 'active' or not sources.is_held(db, id) or not sources.is_wanted(db, id) then return false end
if source.by_namespace and args.namespace == '' then return false end
if sources.get_scoped(db, id, source.by_namespace and args.namespace or '', 'state') ~= 'synced' then return false end

local prefix = args.namespace == '' and '' or args.namespace .. '/'
if not args.object and util.count_range(keys.cached(db, id), prefix) > MAX_OBJECTS then return false end
local selector, found, bytes = cjson.decode(args.selector or '[]'), {}, 0
for _, key in ipairs(args.object and {args.object} or util.range(keys.cached(db, id), prefix, nil, MAX_OBJECTS)) do
  local head, head_text = objects.head(db, id, key)
  if head and labels.matches(selector, head.labels) then
    if bytes > MAX_BYTES then return false end
    local body = objects.body(db, id, key)
    found[#found + 1], bytes = {key, head_text, body}, bytes + #body
  end
end
return found
