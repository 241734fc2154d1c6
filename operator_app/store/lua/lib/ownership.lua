-- The state belongs to one cluster and one SQL database, so that two operators cannot share a prefix by mistake.
-- A process is a table with `cluster` and `database`; either is missing while it cannot reach that.
local database = require('database')
local keys = require('keys')
local members = require('members')

local M = {}

-- Without the right to read kube-system's uid, a process knows its cluster only by address.
local function is_same_cluster(a, b)
  if a.uid and b.uid then return a.uid == b.uid end
  return a.address == b.address
end

-- Each result is 'cluster', 'database' or nil: first what differs from the owner's, then what cannot be compared.
function M.compare(db, process)
  local cluster, sql = unpack(redis.call('HMGET', keys.meta(db), 'cluster', 'database'))
  if cluster and process.cluster and not is_same_cluster(cjson.decode(cluster), process.cluster) then
    return 'cluster'
  end
  if sql and process.database and sql ~= process.database then return 'database' end
  return nil, (cluster and not process.cluster and 'cluster') or (sql and not process.database and 'database') or nil
end

function M.has_live_owner(db, newcomer)
  for id, process in pairs(members.all(db)) do
    local differs, unproven = M.compare(db, process)
    if id ~= newcomer.id and database.is_alive(db, id) and not differs and not unproven then return true end
  end
  return false
end

-- Binds the state to an informer's cluster and database. Returns whether that removed any member.
function M.bind(db, informer)
  local bound = (informer.database and redis.call('HSETNX', keys.meta(db), 'database', informer.database) or 0)
    + (informer.cluster and redis.call('HSETNX', keys.meta(db), 'cluster', cjson.encode(informer.cluster)) or 0)
  if bound == 0 then return false end
  redis.call('DEL', keys.proven(db))
  local removed = false
  for id, process in pairs(members.all(db)) do
    local differs, unproven = M.compare(db, process)
    if id ~= informer.id and (differs or (unproven and process.build ~= informer.build)) then
      members.remove(db, id)
      removed = true
    end
  end
  return removed
end

return M
