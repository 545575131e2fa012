-- Applies one member's errand to one circuit, and answers {began an epoch, record}.
local circuits, forced, expiry, revisions = unpack(KEYS)
local channel, name, errand = ARGV[1], ARGV[2], cjson.decode(ARGV[3])

local LEASE = 1000
local KEEP = 10 * 60 * 1000
local MOST_CIRCUITS = 100000

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- Every key is read before any is written, so one of the wrong type leaves nothing half done.
local previous = tonumber(redis.call('GET', revisions)) or 0
local expired = redis.call('ZRANGEBYSCORE', expiry, '-inf', now, 'LIMIT', 0, 100)
local pinned, passing = redis.call('HGET', forced, name), redis.call('HGET', circuits, name)

local function is_forced(record)
  return record.state == 'forced_open' or record.state == 'forced_closed'
end

local function blank(state)
  return {
    state = state, epoch = 0, revision = 0, since = now, expires = 0, manual = false, ordered_at = 0,
    open_until = 0, doublings = 0, holder = '', lease_until = 0, lease_in_use = false, votes = {},
  }
end

local function is_whole(number)
  return number >= 0 and number < 1e14 and number % 1 == 0
end

local function read(text)
  local stored = cjson.decode(text)
  for field, model in pairs(blank('closed')) do
    assert(type(stored[field]) == type(model) and (type(model) ~= 'number' or is_whole(stored[field])))
  end
  for member, ends in pairs(stored.votes) do
    assert(type(member) == 'string' and is_whole(ends))
  end
  return (is_forced(stored) or stored.expires > now) and stored
end

-- A record that has expired or cannot be read is as good as none.
local readable, record = pcall(read, pinned or passing)
local found = readable and record
record = found or blank('closed')

local function save(announce)
  if #expired > 0 then
    redis.call('HDEL', circuits, unpack(expired))
    redis.call('ZREM', expiry, unpack(expired))
  end
  -- Revisions and epochs follow the clock, so that they go on rising after Redis is emptied.
  local revision = announce and math.max(previous + 1, now) or previous
  record.revision = revision
  if is_forced(record) then
    redis.call('HSET', forced, name, cjson.encode(record))
    redis.call('HDEL', circuits, name)
    redis.call('ZREM', expiry, name)
  else
    redis.call('HSET', circuits, name, cjson.encode(record))
    redis.call('ZADD', expiry, record.expires, name)
    redis.call('HDEL', forced, name)
  end
  local last = redis.call('ZRANGE', expiry, -1, -1, 'WITHSCORES')[2] or now + KEEP
  redis.call('SET', revisions, revision)
  redis.call('PEXPIREAT', circuits, last)
  redis.call('PEXPIREAT', expiry, last)
  if redis.call('EXISTS', forced) == 0 then
    redis.call('PEXPIREAT', revisions, last)
  end
  if announce then
    redis.call('PUBLISH', channel, cjson.encode({ previous = previous, name = name, record = record }))
  end
  found = true
end

local began = 0
local function rule(state, ordered_at)
  local old = record
  record = blank(state)
  record.epoch = math.max(old.epoch + 1, errand.epoch + 1, now)
  record.manual = ordered_at ~= nil
  record.ordered_at = ordered_at and math.max(ordered_at, old.ordered_at + 1) or old.ordered_at
  record.doublings = errand.doublings or 0
  record.open_until = state == 'open' and now + errand.period or 0
  if not is_forced(record) then
    -- An order is kept for as long as a member that missed it could bring an earlier one.
    local keep = ordered_at and errand.order_memory or KEEP
    record.expires = math.max(old.expires, math.max(now, record.open_until) + keep)
  end
  began = 1
  save(true)
end

local function has_room()
  return passing or redis.call('HLEN', circuits) - #expired < MOST_CIRCUITS
end

local function vote()
  local count = 0
  record.votes[errand.member] = now + errand.vote_lasts
  for member, ends in pairs(record.votes) do
    if ends > now then count = count + 1 else record.votes[member] = nil end
  end
  if count >= errand.quorum then
    return rule('open')
  end
  record.expires = math.max(record.expires, now + errand.vote_lasts)
  save(false)
end

local function claim()
  local free = record.lease_until <= now or record.holder == errand.holder
  if now >= record.open_until and (free or (errand.in_use and not record.lease_in_use)) then
    record.holder, record.lease_until, record.lease_in_use = errand.holder, now + LEASE, errand.in_use
    save(true)
  end
end

local task, current = errand.task, record.epoch <= errand.epoch
local on_trial = record.state == 'open' and record.epoch == errand.epoch
if task == 'order' then
  -- An order that waited out a lost connection yields to a later one, and a trip may be over.
  local latest = current or record.ordered_at <= now - errand.age
  local over = errand.state == 'open' and errand.period == 0
  if latest and (is_forced(record) or is_forced(errand) or (has_room() and not over)) then
    rule(errand.state, now - errand.age)
  end
elseif task == 'restore' then
  -- It replaces the record that its sender saw, or none: any other has to be weighed anew.
  if record.epoch == errand.epoch then
    record = errand.record
    record.epoch = math.max(record.epoch, errand.epoch + 1)
    save(true)
  end
elseif task == 'failed' and on_trial then
  rule('open')
elseif task == 'failed' and current and record.state == 'closed' and has_room() then
  vote()
elseif task == 'recovered' and on_trial then
  rule('closed')
elseif task == 'recovered' and record.votes[errand.member] then
  record.votes[errand.member] = nil
  save(false)
elseif task == 'claim' and on_trial then
  claim()
end

return { began, found and cjson.encode(record) or '' }
