-- For scripts that have nothing to work on until some process has begun an epoch.
--- uses base
if not epoch then return redis.error_reply('NOEPOCH Redis holds no state of this operator') end
