#!lua flags=allow-oom
-- Ends the epoch of each other format that no process uses any more. No arguments.
-- It runs on a full Redis too, since the old state may be what fills it.
local database = require('database')
local formats = require('formats')

formats.discard_abandoned(database.open_any(KEYS[1]))
