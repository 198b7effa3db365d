-- repair.lua overwrites records and sums that differ from what the log has led to.
-- The caller's mirror is that result, but only if it has missed nothing.
local stop = catch_up() or conflict()
return answer(stop or commit(rooms()))
