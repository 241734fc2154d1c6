-- Starts a run. args: claim (see lib/claim.lua).
--- uses epoch claim
return claim(args.claim)
