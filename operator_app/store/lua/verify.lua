#!lua flags=allow-oom
-- Runs first on every new connection. State that another server wrote may be old, so it is discarded (G9).
-- args: optionally distrust, an epoch that is known to be unsound.
--- uses base
if epoch and (epoch == args.distrust or call('HGET', META, 'run_id') ~= run_id()) then call('DEL', META) end
