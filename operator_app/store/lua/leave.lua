#!lua flags=allow-oom
-- A process says goodbye, so that others take over at once. args: id.
--- uses epoch members
dismiss(args.id)
elect()
