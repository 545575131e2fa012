-- Writes an order by hand unless a later one stands, and answers {was it written, the record}.
-- It keeps to format 1, so that members of every release obey it.
local circuits, forced, expiry, revisions = unpack(KEYS)
local channel, name, order = ARGV[1], ARGV[2], cjson.decode(ARGV[3])
local was_lost, memory = ARGV[4] == '1', tonumber(ARGV[5])

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- Every key is read before any is written, so one of the wrong type leaves nothing half done.
local previous = tonumber(redis.call('GET', revisions)) or 0
local expired = redis.call('ZRANGEBYSCORE', expiry, '-inf', now, 'LIMIT', 0, 100)
local pinned, passing = redis.call('HGET', forced, name), redis.call('HGET', circuits, name)

local function read(text)
  local stored = cjson.decode(text)
  for _, field in ipairs({ 'epoch', 'ordered_at', 'since', 'open_until' }) do
    local number = stored[field]
    assert(number >= 0 and number < 9e13 and number % 1 == 0)
  end
  local states = { closed = true, open = true, forced_open = true, forced_closed = true }
  assert(states[stored.state] and type(stored.manual) == 'boolean')
  return stored
end

-- A record that cannot be read is as good as none.
local is_readable, old = pcall(read, pinned or passing)
if is_readable then
  local clock_went_back = old.ordered_at > now + 1000
  local is_later = order.ordered_at > old.ordered_at
    or (not was_lost and (order.ordered_at == old.ordered_at or clock_went_back))
  if not is_later then
    return { 0, pinned or passing }
  end
else
  old = { epoch = 0, ordered_at = 0 }
end

-- Revisions and epochs follow the clock, so that they go on rising after Redis is emptied.
local record = {
  state = order.state, manual = true, since = order.since, open_until = order.open_until,
  ordered_at = math.max(order.ordered_at, old.ordered_at + 1),
  epoch = math.max(old.epoch + 1, now), revision = math.max(previous + 1, now),
  expires = 0, doublings = 0, holder = '', lease_until = 0, lease_in_use = false, votes = {},
}
if #expired > 0 then
  redis.call('HDEL', circuits, unpack(expired))
  redis.call('ZREM', expiry, unpack(expired))
end
if record.state == 'forced_open' or record.state == 'forced_closed' then
  redis.call('HSET', forced, name, cjson.encode(record))
  redis.call('HDEL', circuits, name)
  redis.call('ZREM', expiry, name)
else
  -- It is kept for as long as a member that missed it could bring an earlier one.
  record.expires = math.max(now, record.open_until) + memory
  redis.call('HSET', circuits, name, cjson.encode(record))
  redis.call('ZADD', expiry, record.expires, name)
  redis.call('HDEL', forced, name)
end

local last = redis.call('ZRANGE', expiry, -1, -1, 'WITHSCORES')[2] or now + memory
redis.call('SET', revisions, record.revision)
redis.call('PEXPIREAT', circuits, last)
redis.call('PEXPIREAT', expiry, last)
if redis.call('EXISTS', forced) == 0 then
  redis.call('PEXPIREAT', revisions, last)
end
redis.call('PUBLISH', channel, cjson.encode({ previous = previous, name = name, record = record }))
return { 1, cjson.encode(record) }
