import { EXPIRED, ONE_TOKEN, REPLACED } from './token-store.ts';

/**
 * The keys, all under one hash tag so that Redis Cluster keeps them together. In sorted sets used as indexes every
 * score is 0, and members are parts joined by a zero byte, found by their prefix.
 */
export const KEY_NAMES = [
  'meta', // hash: epoch, version, recoverUntil, runId, lastSeen, dataId
  'agents', // hash: "ref:", "digest:", "list:" and "load:" + agent id, and "url:" + URL
  'tokens', // hash: token id -> agent, group and flags
  'holds', // hash: token id -> Hold. Apart from the token, so that it can be restored before its agent is back
  'requests', // hash: request id -> token id
  'deadlines', // sorted by time: "agent:", "token:" or "lease:" + id
  'groups', // hash: group key -> TokenGroup
  'sizes', // hash: group key -> number of tokens
  'serving', // index: group, agent, token, for tokens in service
  'free', // index: agent, group, token
  'offers', // index: group, load, agent, for agents with a free token
  'notices', // hash: pool id -> end and text
  'returned', // set: tokens returned while recovering, which nobody may restore
] as const;

/**
 * Every change to the store, as one script. ARGV is the operation, its arguments as JSON, the event channel, and the
 * recovery time: 0 if the caller has no reason to think that this Redis was ever used. The result is JSON.
 */
export const SCRIPT = String.raw`
local ${KEY_NAMES.join(', ')} = unpack(KEYS)
local call, decode, encode = redis.call, cjson.decode, cjson.encode
local args, channel, recoveryMs = decode(ARGV[2]), ARGV[3], tonumber(ARGV[4])
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local SEP = '\0'

local function read(hash, field)
  local text = call('HGET', hash, field)
  return text and decode(text)
end
local function publish(event) call('PUBLISH', channel, encode(event)) end
local function wake()
  if call('EXISTS', notices) == 1 then publish({ type = 'changed' }) end
end
local function first(index, prefix)
  return call('ZRANGEBYLEX', index, '[' .. prefix .. SEP, '(' .. prefix .. '\1', 'LIMIT', 0, 1)[1]
end
local function mark(index, member, isIn)
  if isIn then call('ZADD', index, 0, member) else call('ZREM', index, member) end
end
local function recover()
  call('HSET', meta, 'recoverUntil', now + recoveryMs)
end

local epoch, version, recoverUntil = unpack(call('HMGET', meta, 'epoch', 'version', 'recoverUntil'))
if not epoch then
  epoch, version, recoverUntil = time[1] .. time[2], '0', now + recoveryMs
  call('HSET', meta, 'epoch', epoch, 'version', version, 'recoverUntil', recoverUntil)
end
version = epoch .. '-' .. version
local isRecovering = now < tonumber(recoverUntil)

local function view(id, token)
  token = token or read(tokens, id)
  if not token then return false end
  return { id = id, token = token, ref = call('HGET', agents, 'ref:' .. token.agent), hold = read(holds, id) }
end

-- The token that a key stands for, if it is that kind of key and the token is in service.
local function oneToken(key)
  local id = string.match(key, '^${ONE_TOKEN}(.*)')
  local token = id and read(tokens, id)
  if token and token.serving then return token, id end
end

local function dropHold(id)
  local hold = read(holds, id)
  if hold then call('HDEL', requests, hold.requestId) end
  call('HDEL', holds, id)
  call('ZREM', deadlines, 'lease:' .. id)
end

local function putHold(id, hold, leaseMs)
  call('HSET', holds, id, encode(hold))
  call('HSET', requests, hold.requestId, id)
  if leaseMs > 0 then call('ZADD', deadlines, now + leaseMs, 'lease:' .. id) end
end

-- Saves a token, and brings every index into line with it.
local function save(id, token)
  local agent, group = token.agent, token.group
  local isHeld = call('HEXISTS', holds, id) == 1
  local isServing = not (token.error or token.maintenance or token.doomed)
  if isServing ~= token.serving then
    mark(serving, group .. SEP .. agent .. SEP .. id, isServing)
    call('HINCRBY', meta, 'version', 1)
  end
  mark(free, agent .. SEP .. group .. SEP .. id, isServing and not isHeld)

  local load = read(agents, 'load:' .. agent)
  local before = load.held
  load.held = before + (isHeld and 1 or 0) - (token.held and 1 or 0)
  load.groups[group] = true
  for key in pairs(load.held == before and { [group] = true } or load.groups) do
    mark(offers, key .. SEP .. string.format('%06d', before) .. SEP .. agent, false)
    if first(free, agent .. SEP .. key) then mark(offers, key .. SEP .. string.format('%06d', load.held) .. SEP .. agent, true) end
  end
  call('HSET', agents, 'load:' .. agent, encode(load))

  token.serving, token.held = isServing, isHeld
  if isHeld or not token.doomed then return call('HSET', tokens, id, encode(token)) end
  call('HDEL', tokens, id)
  call('ZREM', deadlines, 'token:' .. id)
  if call('HINCRBY', sizes, group, -1) == 0 then
    call('HDEL', sizes, group)
    call('HDEL', groups, group)
  end
  -- The next heartbeat is then read in full, and brings the token back.
  call('HDEL', agents, 'digest:' .. agent)
end

local function removeAgent(agent, reason)
  local list = read(agents, 'list:' .. agent)
  if not list then return end
  for id in pairs(list.ids) do
    local token = read(tokens, id)
    if token and token.agent == agent then
      dropHold(id)
      token.doomed = true
      save(id, token)
    end
  end
  call('HDEL', agents, 'ref:' .. agent, 'digest:' .. agent, 'list:' .. agent, 'load:' .. agent, 'url:' .. list.url)
  call('ZREM', deadlines, 'agent:' .. agent)
  publish({ type = 'agent-gone', agentId = agent, reason = reason })
end

local operations = {}

function operations.join()
  local dataId, lastSeen = unpack(call('HMGET', meta, 'dataId', 'lastSeen'))
  if dataId and dataId ~= args.dataId and lastSeen and now - lastSeen < args.silenceMs then return false end
  call('HSET', meta, 'dataId', args.dataId)
  return true
end

-- A Redis that was restarted or failed over may hold old state, and one that nobody could reach has had no renewals.
function operations.greet()
  local info = redis.pcall('INFO', 'server')
  local runId = type(info) == 'string' and string.match(info, 'run_id:(%w+)') or ''
  local knownId, lastSeen = unpack(call('HMGET', meta, 'runId', 'lastSeen'))
  local wasAlone = lastSeen and now - lastSeen > args.silenceMs and call('EXISTS', holds) == 1
  if (knownId and knownId ~= runId) or wasAlone then recover() end
  call('HSET', meta, 'runId', runId, 'lastSeen', now)
  return true
end

function operations.renewAgent()
  if call('HGET', agents, 'digest:' .. args.agentId) ~= args.digest then return false end
  call('ZADD', deadlines, now + args.ttlMs, 'agent:' .. args.agentId)
  return true
end

function operations.putAgent()
  local agent = args.agentId
  local list = read(agents, 'list:' .. agent)
  if not list then
    removeAgent(call('HGET', agents, 'url:' .. args.url) or '', '${REPLACED}')
    list = { url = args.url, ids = {} }
    call('HSET', agents, 'ref:' .. agent, args.ref, 'url:' .. args.url, agent, 'load:' .. agent, '{"held":0,"groups":{}}')
  end
  local endBefore = call('ZSCORE', deadlines, 'agent:' .. agent)
  for id in pairs(list.ids) do
    if call('HEXISTS', tokens, id) == 1 then call('ZADD', deadlines, 'NX', endBefore, 'token:' .. id) else list.ids[id] = nil end
  end
  for _, given in ipairs(args.tokens) do
    call('ZREM', deadlines, 'token:' .. given.id)
    if call('HEXISTS', tokens, given.id) == 0 then
      list.ids[given.id] = true
      call('HSET', groups, given.groupKey, args.groups[given.groupKey])
      call('HINCRBY', sizes, given.groupKey, 1)
      save(given.id, { agent = agent, group = given.groupKey, maintenance = given.maintenance, error = false, doomed = false })
    end
  end
  call('HSET', agents, 'list:' .. agent, encode(list), 'digest:' .. agent, args.digest)
  call('ZADD', deadlines, now + args.ttlMs, 'agent:' .. agent)
  wake()
  return true
end

function operations.removeAgent()
  removeAgent(args.agentId, args.reason)
  return true
end

function operations.groups()
  local found = {}
  for _, key in ipairs(call('HKEYS', groups)) do
    if first(serving, key) then found[key] = call('HGET', groups, key) end
  end
  return { version = version, groups = found }
end

function operations.countAgents()
  local seen, count = {}, 0
  for _, group in ipairs(args.groupKeys) do
    local token, member = oneToken(group), first(serving, group)
    if token and not seen[token.agent] then seen[token.agent], count = true, count + 1 end
    while member do
      local agent = string.match(member, '^%Z+%z(%Z+)')
      if not seen[agent] then seen[agent], count = true, count + 1 end
      member = call('ZRANGEBYLEX', serving, '[' .. group .. SEP .. agent .. '\1', '(' .. group .. '\1', 'LIMIT', 0, 1)[1]
    end
  end
  return count
end

function operations.claim()
  -- The reply to an earlier try was lost.
  local granted = call('HGET', requests, args.requestId)
  if granted then return view(granted) or 'none' end
  if isRecovering then return 'recovering' end
  local isStale = args.version ~= version
  if isStale and not args.mayBeStale then return 'stale' end
  local lowest, agent, group, id
  for _, key in ipairs(args.groupKeys) do
    local token, tokenId = oneToken(key)
    local load, candidate
    if not token then load, candidate = string.match(first(offers, key) or '', '^%Z+%z(%d+)%z(.*)')
    elseif not token.held then load, candidate = read(agents, 'load:' .. token.agent).held, token.agent end
    if load and (not lowest or tonumber(load) < lowest) then lowest, agent, group, id = tonumber(load), candidate, key, tokenId end
  end
  if not agent then return isStale and 'stale' or 'none' end
  id = id or string.match(first(free, agent .. SEP .. group), '%Z+$')
  putHold(id, { requestId = args.requestId, owner = args.owner, sinceMs = now }, args.leaseMs)
  local token = read(tokens, id)
  save(id, token)
  return view(id, token)
end

function operations.free()
  local id = args.tokenId
  if isRecovering then
    call('SADD', returned, args.requestId or id)
    call('PEXPIREAT', returned, recoverUntil)
  end
  local hold = read(holds, id)
  if not hold or (args.requestId and hold.requestId ~= args.requestId) or not (args.requestId or isRecovering) then return true end
  dropHold(id)
  local token = read(tokens, id)
  if token then save(id, token) end
  wake()
  return true
end

function operations.update()
  local id = args.tokenId
  local before = view(id)
  if not before or not next(args.flags) then return before end
  if args.leaseMs and before.hold then call('ZADD', deadlines, 'NX', now + args.leaseMs, 'lease:' .. id) end
  local token = read(tokens, id)
  for name, value in pairs(args.flags) do token[name] = value end
  save(id, token)
  wake()
  return before
end

function operations.renew()
  local lost = {}
  for _, renewal in ipairs(args.renewals) do
    local id, requestId = renewal.tokenId, renewal.requestId
    local hold, token = read(holds, id), read(tokens, id)
    local wasReturned = call('SISMEMBER', returned, id) + call('SISMEMBER', returned, requestId) > 0
    if (hold and hold.requestId == requestId) or (not hold and isRecovering and not wasReturned) then
      putHold(id, { requestId = requestId, owner = renewal.owner, sinceMs = renewal.sinceMs }, renewal.leaseMs)
      if token and not hold then save(id, token) end
      -- A hold whose agent never comes back must end too.
      if not token then call('ZADD', deadlines, 'NX', now + args.orphanMs, 'token:' .. id) end
    else
      lost[requestId] = true
    end
  end
  return lost
end

function operations.expire()
  local expired = {}
  if isRecovering then return expired end
  for _, member in ipairs(call('ZRANGEBYSCORE', deadlines, '-inf', now, 'LIMIT', 0, 1000)) do
    local kind, id = string.match(member, '^(%a+):(.*)')
    local token = kind ~= 'agent' and read(tokens, id)
    local hold = token and read(holds, id)
    call('ZREM', deadlines, member)
    if kind == 'agent' then
      removeAgent(id, '${EXPIRED}')
    elseif not token then
      dropHold(id)
    elseif kind == 'token' then
      token.doomed = true
      save(id, token)
    elseif hold then
      -- Its holder can no longer renew or free it.
      dropHold(id)
      hold.requestId = 'expired-' .. now .. '-' .. id
      putHold(id, hold, args.graceMs)
      expired[id] = view(id, token)
    end
  end
  return expired
end

function operations.post()
  if args.text == '' then call('HDEL', notices, args.poolId)
  else call('HSET', notices, args.poolId, encode({ now + args.ttlMs, args.text })) end
  publish({ type = 'notice', poolId = args.poolId, text = args.text })
  return true
end

function operations.notices()
  local found = {}
  for _, poolId in ipairs(call('HKEYS', notices)) do
    local notice = read(notices, poolId)
    if notice[1] > now then found[poolId] = notice[2] else call('HDEL', notices, poolId) end
  end
  return found
end

return encode(operations[ARGV[1]]())
`;
