-- observe.lua applies a read of Placement or Nova.
--
-- Any change to a host whose allocations it writes is a conflict, so an older read never
-- overwrites a newer fact. What was read is true even if it overfills a host: only the
-- slots must fit, and the caller has moved those that do not.
local stop = catch_up() or fenced() or conflict()
if stop then return answer(stop) end
local list = rooms()
return answer(crowded(list) or commit(list))
