-- ledger.lua is part of every script that reads or changes the ledger.
--
-- KEYS[1]  meta (hash)     ARGV[1]  format version    ARGV[6]   lease token, or ""
-- KEYS[2]  records (hash)  ARGV[2]  epoch        \    ARGV[7]   flags
-- KEYS[3]  rooms (hash)    ARGV[3]  revision      > the caller's mirror
-- KEYS[4]  log (stream)    ARGV[4]  operation    /    ARGV[8]   scopes needed
-- KEYS[5]  lease (hash)    ARGV[5]  this operation    ARGV[9]   scopes touched
--                                                     ARGV[10]  rooms, a line each
--                                                     ARGV[11]  writes, two lines each
--                                                     ARGV[12]  the caller's ID
--
-- A script replies its verdict, and then the operation, scopes and writes of each log
-- entry that the caller has missed. Only "applied" has changed the ledger.
-- Redis does not roll back, so every check comes before the first write.
local META, RECORDS, ROOMS, LOG, LEASE = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5]
local BASE, OPERATION = tonumber(ARGV[3]), ARGV[5]
local MOST_MISSED, MOST_BYTES, LOG_LENGTH = 64, 1048576, 4096
local MOST_ARGUMENTS = 512 -- Even, and well within Lua's stack.

local head, reply, touched, waiting = BASE, { '' }, {}, false

local function answer(verdict)
  reply[1] = verdict
  return reply
end

local function flag(name)
  return string.find(ARGV[7], name, 1, true) ~= nil
end

-- split iterates over the parts of text, each of which ends with the separator.
local function split(text, separator)
  local from = 1
  return function()
    local to = string.find(text, separator, from, true)
    if to then
      local part = string.sub(text, from, to - 1)
      from = to + 1
      return part
    end
  end
end

-- catch_up collects what the caller has missed, and returns a verdict if the script
-- cannot go on. An operation that is found in the log is a resend, and is not run again.
local function catch_up()
  local meta = redis.call('HMGET', META, 'format', 'epoch', 'revision', 'operation', 'waiting')
  if not meta[1] then return 'empty' end
  if not known(meta[1]) then return 'format' end
  head, waiting = tonumber(meta[3]), meta[5]
  if meta[2] ~= ARGV[2] or head < BASE then return 'diverged' end
  if head == BASE then
    return meta[4] ~= ARGV[4] and 'diverged' or nil
  end

  local entries = redis.call('XRANGE', LOG, ARGV[3] .. '-0', '+', 'COUNT', MOST_MISSED + 1)
  if not entries[1] or entries[1][1] ~= ARGV[3] .. '-0' then return 'lagging' end
  if entries[1][2][2] ~= ARGV[4] then return 'diverged' end
  local resent, bytes = false, 0
  for i = 2, #entries do
    local fields = entries[i][2]
    reply[#reply + 1] = fields[2]
    reply[#reply + 1] = fields[4]
    reply[#reply + 1] = fields[6]
    touched[#touched + 1] = fields[4]
    resent = resent or fields[2] == OPERATION
    bytes = bytes + #fields[6]
    if bytes > MOST_BYTES then break end
  end
  if resent then return 'resent' end
  if BASE + #touched < head then return 'behind' end
end

-- fenced refuses a loop whose lease another replica has taken.
local function fenced()
  if ARGV[6] ~= '' and redis.call('HGET', LEASE, 'token') ~= ARGV[6] then return 'fenced' end
end

-- conflict refuses a change whose grounds a missed entry has changed.
local function conflict()
  if head == BASE then return nil end
  if flag('fresh') then return 'conflict' end
  local needed = {}
  for scope in split(ARGV[8], ' ') do needed[scope] = true end
  for _, scopes in ipairs(touched) do
    for scope in split(scopes, ' ') do
      if needed[scope] then return 'conflict' end
    end
  end
end

-- further reads the rest of a room's two lines: a name and two sums for each further class, such as
-- a kind of device. In its result, delta and after have what is open and then what is in slots.
local function further(changed, stored)
  local list, known_as = {}, {}
  for i, word in ipairs({ stored, changed }) do
    for name in word do
      local open, slots = tonumber(word() or '0') or 0, tonumber(word() or '0') or 0
      local class = known_as[name] or { name = name, delta = { 0, 0 }, after = { 0, 0 } }
      if not known_as[name] then known_as[name], list[#list + 1] = class, class end
      class.after = { class.after[1] + open, class.after[2] + slots }
      if i == 2 then class.delta = { open, slots } end
    end
  end
  return list
end

-- by_name compares bytes, as Go does. Lua's own comparison follows the server's locale.
local function by_name(a, b)
  for i = 1, math.min(#a.name, #b.name) do
    local x, y = string.byte(a.name, i), string.byte(b.name, i)
    if x ~= y then return x < y end
  end
  return #a.name < #b.name
end

-- rooms returns the hosts whose sums change. Both delta and after have what is open
-- in the four classes, then what is in slots.
local function rooms()
  local list = {}
  for line in split(ARGV[10], '\n') do
    local word = split(line, ' ')
    local room = { host = word(), delta = {}, after = {} }
    local stored = not flag('absolute') and redis.call('HGET', ROOMS, room.host)
    local before = split(stored or '0 0 0 0 0 0 0 0 ', ' ')
    for i = 1, 8 do
      room.delta[i] = tonumber(word())
      room.after[i] = (tonumber(before() or '0') or 0) + room.delta[i]
    end
    room.further = further(word, before)
    list[#list + 1] = room
  end
  return list
end

-- crowded refuses a change that leaves more in slots than a host has open.
local function crowded(list)
  for _, room in ipairs(list) do
    for c = 1, 4 do
      local tighter = room.delta[c] < 0 or room.delta[c + 4] > 0
      if tighter and room.after[c + 4] > math.max(room.after[c], 0) then return 'no_room' end
    end
    for _, class in ipairs(room.further) do
      local tighter = class.delta[1] < 0 or class.delta[2] > 0
      if tighter and class.after[2] > math.max(class.after[1], 0) then return 'no_room' end
    end
  end
end

-- set_all stores names and values, which alternate. A call for each would double a large change's time.
local function set_all(hash, fields)
  for from = 1, #fields, MOST_ARGUMENTS do
    redis.call('HSET', hash, unpack(fields, from, math.min(from + MOST_ARGUMENTS - 1, #fields)))
  end
end

-- commit writes the change and logs it. Removals come first: once a script has written,
-- Redis lets it finish even when memory is full, so room can always be given back.
-- An urgent change gets through in the same way. The cloud's size bounds what those add,
-- and refusing them would leave each replica to hand out the same room by itself.
local function commit(list)
  if waiting or flag('urgent') then redis.call('HDEL', META, 'waiting') end
  local writes, puts, from = ARGV[11], {}, 1
  while from <= #writes do
    local key_end = string.find(writes, '\n', from, true)
    local value_end = string.find(writes, '\n', key_end + 1, true)
    local key = string.sub(writes, from + 1, key_end - 1)
    if string.sub(writes, from, from) == '-' then
      redis.call('HDEL', RECORDS, key)
      if key == 'format-1' then redis.call('HSET', META, 'format', '2') end -- The upgrade.
    else
      local n = #puts
      puts[n + 1], puts[n + 2] = key, string.sub(writes, key_end + 1, value_end - 1)
    end
    from = value_end + 1
  end
  set_all(RECORDS, puts)
  for _, room in ipairs(list) do
    local a = room.after
    local sums = string.format('%d %d %d %d %d %d %d %d ', a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8])
    table.sort(room.further, by_name)
    for _, class in ipairs(room.further) do
      local open, slots = class.after[1], class.after[2]
      if open ~= 0 or slots ~= 0 then sums = sums .. class.name .. string.format(' %d %d ', open, slots) end
    end
    if sums == '0 0 0 0 0 0 0 0 ' then
      redis.call('HDEL', ROOMS, room.host)
    else
      redis.call('HSET', ROOMS, room.host, sums)
    end
  end
  local revision = string.format('%d', head + 1)
  redis.call('HSET', META, 'revision', revision, 'operation', OPERATION)
  redis.call('XADD', LOG, 'MAXLEN', '~', LOG_LENGTH, revision .. '-0', 'operation', OPERATION, 'scopes', ARGV[9], 'writes', ARGV[11])
  return 'applied'
end

-- conclude commits a change unless there is a refusal, and makes busy replicas take turns.
--
-- Of two replicas that keep changing one pool, the winner is the first to send its next change, and
-- would win for ever. So a loser that insists leaves its ID, and a polite caller then yields to it.
-- Any commit clears the ID, so one that is never used costs the others a single short wait.
local function conclude(refusal, list)
  if refusal and refusal ~= 'fenced' and flag('insist') and not waiting then
    redis.call('HDEL', META, 'waiting') -- As in commit, for when memory is full.
    redis.call('HSET', META, 'waiting', ARGV[12])
  end
  if not refusal and waiting and waiting ~= ARGV[12] and flag('polite') then refusal = 'yield' end
  return answer(refusal or commit(list))
end

