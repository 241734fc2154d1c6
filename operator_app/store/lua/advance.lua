-- For tests: moves the time that runs see, and brings each primary's timer and bucket forward by as much.
-- Redis's own clock stays, or every lease would end. args: controllers, and by, in milliseconds.
local database = require('database')
local keys = require('keys')
local queue = require('queue')
local records = require('records')

local db, args = database.open(KEYS[1]), cjson.decode(ARGV[1])
redis.call('HINCRBY', keys.meta(db), 'clock_ahead', args.by)
for _, controller in ipairs(args.controllers) do
  for _, key in ipairs(redis.call('HKEYS', keys.records(db, controller))) do
    local record = records.load(db, controller, key)
    if record.due_at then records.set_timer(db, controller, key, record, record.due_at - args.by, record.timer) end
    for _, field in ipairs({'not_before', 'bucket_at', 'wrote_at'}) do
      record[field] = record[field] and record[field] - args.by
    end
    records.save(db, controller, key, record)
  end
end
queue.notify_all(db)
