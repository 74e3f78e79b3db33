-- Every change to a job's record. Redis runs a script as one step, so each is a compare-and-set.
-- Times are milliseconds on the Redis server's clock; the workers' clocks need not agree.
--
-- An unfinished job is in exactly one of LEASES and its stage's WAITING; a final job is in EXPIRING.
-- A call touches one job at most, and no key that is not in KEYS.

local RECORD, RESULT, JOBS, LEASES, EXPIRING, WORKERS, SERIAL, COUNTS, MOVED, RETIRED = unpack(KEYS, 1, 10)
local WAITING, QUEUE = {}, {}
for index = 11, #KEYS, 2 do
  local stage = KEYS[index]:match('[^:]+$')
  WAITING[stage], QUEUE[stage] = KEYS[index], KEYS[index + 1]
end
local step, id, keep = unpack(ARGV, 1, 3)
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local BATCH = 500 -- bounds the time for which one call holds the server
local EXCUSES = 10 -- lost leases that cost a job no try; bounded, since a job may be what brings Redis down
local JOB_BYTES = 32768 -- of memory set aside for each unfinished job
local WORKER_BYTES = 1048576 -- for what Redis needs once clients and workers come: connections, statistics of commands
-- The shares of maxmemory that must stay free after taking a job, and after storing a stage's work. The
-- first is room for large results, and the second for messages and for the statuses that end jobs.
local SPARE_FOR_JOB, SPARE_FOR_WORK = 1 / 16, 1 / 64

-- Past maxmemory, Redis refuses a script's writes only until the script has made one, and it always allows
-- a deletion. So the first call here asks whether Redis takes writes, and the second lets the script end
-- jobs even if it does not. Neither changes anything, but for starting the clock MOVED.
local refusal = redis.pcall('SETNX', MOVED, now)
refusal = type(refusal) == 'table' and refusal.err
local past_maxmemory = refusal and refusal:find('OOM') ~= nil
if past_maxmemory then redis.call('HDEL', COUNTS, '') end

local function field(name) return redis.call('HGET', RECORD, name) end
local function count(name, amount) redis.call('HINCRBY', COUNTS, name, amount or 1) end
local function due(key, moment, most) return redis.call('ZRANGEBYSCORE', key, '-inf', moment, 'LIMIT', 0, most) end

-- Returns a function that gives the values of a section of INFO by name. It gives nil if an ACL forbids INFO.
local function info(section)
  local text = redis.pcall('INFO', section)
  return function(name) return type(text) == 'string' and text:match('\n' .. name .. ':([^\r]*)') or nil end
end

-- Returns the name of the setting by which this server may lose a job, or ''.
local function volatility()
  local is_logged, memory = info('persistence')('aof_enabled'), info('memory')
  if not is_logged then return 'info' end
  if is_logged ~= '1' then return 'appendonly' end
  return memory('maxmemory') ~= '0' and memory('maxmemory_policy') ~= 'noeviction' and 'eviction' or ''
end

local function is_unfinished()
  local status = field('status')
  return status == 'queued' or status == 'running'
end

local function count_unfinished()
  local total = redis.call('ZCARD', LEASES)
  for _, key in pairs(WAITING) do total = total + redis.call('ZCARD', key) end
  return total
end

local function has_room(bytes, spare)
  if past_maxmemory then return false end
  local memory = info('memory')
  if memory('maxmemory_policy') ~= 'noeviction' then return true end
  local function figure(name) return tonumber(memory(name)) or 0 end
  local most = figure('maxmemory')
  return most == 0 or figure('used_memory') - figure('mem_not_counted_for_evict') + bytes <= most * (1 - spare)
end

local function has_room_for_job()
  return has_room(WORKER_BYTES + (count_unfinished() + 1) * JOB_BYTES, SPARE_FOR_JOB)
end

local function withdraw()
  redis.call('HDEL', RECORD, 'lease', 'run', 'detail', 'since')
  redis.call('ZREM', LEASES, id)
  for _, key in pairs(WAITING) do redis.call('ZREM', key, id) end
end

-- Puts the job where its status says that it belongs. Returns the stage for which it then waits, if any.
local function settle()
  withdraw()
  if is_unfinished() then
    redis.call('ZADD', WAITING[field('stage')], now, id)
    return field('stage')
  elseif field('status') then
    redis.call('HDEL', RECORD, 'request', 'task', 'compiler', 'analysis', 'cascade', 'certificate', 'model', 'slots')
    redis.call('HSET', RECORD, 'finished', now)
    redis.call('PEXPIRE', RECORD, keep)
    redis.call('ZADD', EXPIRING, now + keep, id)
    count('finished:' .. field('status'))
  end
  return false
end

local function fail(error) redis.call('HSET', RECORD, 'status', 'failed', 'error', error) end

local function lose(tries, last_error)
  count('lost')
  if redis.call('HINCRBY', RECORD, 'tries', 1) >= tonumber(tries) then fail(last_error) end
  return settle()
end

local function prolong(lease)
  redis.call('ZADD', LEASES, now + lease, id)
  redis.call('HSET', RECORD, 'run', info('server')('run_id') or '')
  redis.call('SET', MOVED, now)
end

-- A lease that ran out is not the job's fault if Redis has restarted since it was renewed, or if its worker
-- was told to stop. A lease's token starts with the token of its worker and a slash.
local function is_excused()
  local run, worker = field('run'), (field('lease') or ''):match('^(.*)/')
  local has_restarted = run and run ~= (info('server')('run_id') or '')
  local has_retired = worker and redis.call('ZSCORE', RETIRED, worker)
  return (has_restarted or has_retired) and redis.call('HINCRBY', RECORD, 'excuses', 1) <= EXCUSES
end

local steps = {}

-- After `deadline` the client has stopped waiting and has reported a failure, so there must be no job.
function steps.create(deadline, most, allows_volatile, ...)
  if field('status') then return 'stored' end
  if allows_volatile == '0' and volatility() ~= '' then return 'volatile' end
  if now > tonumber(deadline) then return 'late' end
  local unfinished = count_unfinished()
  if most ~= '' and unfinished >= tonumber(most) then return 'too many' end
  if not has_room_for_job() then return 'no room' end
  if unfinished == 0 then redis.call('SET', MOVED, now) end
  redis.call('ZREM', EXPIRING, id) -- an idempotency key may bring an expired job's id back
  redis.call('HSET', RECORD, 'submitted', now, ...)
  redis.call('ZADD', JOBS, redis.call('INCR', SERIAL), id)
  settle()
  return 'stored'
end

-- The holder may ask again, because the first answer can be lost on its way.
function steps.claim(token, stage, lease)
  local holder = field('lease')
  if not is_unfinished() or field('stage') ~= stage or (holder and holder ~= token) then return {} end
  redis.call('HSET', RECORD, 'status', 'running', 'lease', token)
  redis.call('HSETNX', RECORD, 'since', now)
  redis.call('ZREM', WAITING[stage], id)
  prolong(lease)
  return redis.call('HGETALL', RECORD)
end

function steps.renew(token, lease, detail)
  if field('lease') ~= token then return false end
  redis.call('HSET', RECORD, 'detail', detail)
  prolong(lease)
  return 1
end

-- `no_room_error` is empty if the fields must be stored whatever the room. Unless `next_stage` is empty, the
-- holder keeps the lease for that stage, and may ask again as in `claim`. Returns the job's status.
function steps.commit(token, no_room_error, archive, next_stage, lease, ...)
  if field('lease') ~= token then return false end
  if field('stage') == next_stage then return field('status') end
  count('stage_runs:' .. field('stage'))
  count('stage_milliseconds:' .. field('stage'), math.max(0, now - (field('since') or now)))
  -- The arguments are in memory already, so they need no further room.
  if no_room_error ~= '' and not has_room(0, SPARE_FOR_WORK) then
    fail(no_room_error)
  else
    if archive ~= '' then
      -- Jobs share a result, which must last as long as any of them.
      redis.call('SET', RESULT, archive, 'PX', math.max(redis.call('PTTL', RESULT), tonumber(keep)))
      redis.call('HSET', RECORD, 'result', RESULT)
    end
    redis.call('HSET', RECORD, ...)
  end
  if next_stage ~= '' and is_unfinished() then
    redis.call('HDEL', RECORD, 'detail')
    redis.call('HSET', RECORD, 'since', now)
    prolong(lease)
  else
    settle()
  end
  return field('status')
end

function steps.lose(token, tries, last_error)
  return field('lease') == token and lose(tries, last_error)
end

function steps.cancel()
  if not is_unfinished() then return end
  if field('status') == 'queued' then redis.call('HDEL', RECORD, 'stage') end
  redis.call('HSET', RECORD, 'status', 'cancelled')
  settle()
end

-- Forgets the expired jobs. Returns the ids of those that `recover` must look at, and whether Redis is past
-- maxmemory. With `starved`, it has been for so long that the waiting jobs are given up.
function steps.sweep(grace, starved)
  for _, expired in ipairs(due(EXPIRING, now, BATCH)) do
    redis.call('ZREM', EXPIRING, expired)
    redis.call('ZREM', JOBS, expired)
  end
  local ids = due(LEASES, now, BATCH)
  for stage, key in pairs(WAITING) do
    -- A queue that is merely long is left alone. One with fewer messages than waiting jobs has lost some;
    -- since it is served in order, a job without a message soon is the one that has waited longest.
    local lacking = redis.call('ZCARD', key) - redis.call('LLEN', QUEUE[stage])
    if past_maxmemory and starved == '1' then lacking = BATCH end
    for _, orphan in ipairs(lacking > 0 and due(key, now - grace, math.min(lacking, BATCH)) or {}) do
      table.insert(ids, orphan)
    end
  end
  return {ids, past_maxmemory and 1 or 0}
end

-- Returns the stage for which the job needs a new message, if it does: it may have moved on since the sweep.
function steps.recover(grace, starved, no_room_error, tries, last_error)
  if not is_unfinished() then
    withdraw()
    return false
  end
  local expiry = redis.call('ZSCORE', LEASES, id)
  if expiry then
    if tonumber(expiry) > now then return false end
    if is_excused() then return settle() end
    return lose(tries, last_error)
  end
  if past_maxmemory and starved == '1' then
    fail(no_room_error)
  elseif past_maxmemory or tonumber(redis.call('ZSCORE', WAITING[field('stage')], id) or 0) > now - grace then
    return false
  end
  return settle()
end

function steps.announce(worker, lease)
  redis.call('ZADD', WORKERS, now + lease, worker)
  redis.call('ZREMRANGEBYSCORE', WORKERS, '-inf', now)
end

function steps.retire(worker, token)
  redis.call('ZREM', WORKERS, worker)
  redis.call('ZADD', RETIRED, now, token)
  redis.call('ZREMRANGEBYSCORE', RETIRED, '-inf', now - keep)
end

steps.volatility = volatility

-- Returns each unfinished job's serial number and id.
function steps.unfinished()
  local keys, jobs = {LEASES}, {}
  for _, key in pairs(WAITING) do table.insert(keys, key) end
  for _, key in ipairs(keys) do
    for _, job in ipairs(redis.call('ZRANGE', key, 0, -1)) do
      table.insert(jobs, {tonumber(redis.call('ZSCORE', JOBS, job)) or 0, job})
    end
  end
  return jobs
end

function steps.ahead()
  local stage = field('stage')
  return stage and redis.call('ZRANK', WAITING[stage], id) or 0
end

function steps.census()
  local waiting = {}
  for stage, key in pairs(WAITING) do table.insert(waiting, {stage, redis.call('ZCARD', key)}) end
  return {
    waiting,
    redis.call('ZRANGE', LEASES, 0, -1),
    redis.call('ZRANGEBYSCORE', WORKERS, now, '+inf'),
    redis.call('HGETALL', COUNTS),
    now - (redis.call('GET', MOVED) or now),
    has_room_for_job() and 1 or 0,
    not past_maxmemory and refusal or '',
    volatility(),
  }
end

return steps[step](unpack(ARGV, 4))
