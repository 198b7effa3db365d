-- release.lua gives up holds that are overdue, or whose request has failed.
--
-- The hold goes and its pool's slot comes back in the same step, so nobody sees the room
-- free. A hold that was claimed or renewed meanwhile is a conflict, and stays.
local stop = catch_up() or fenced() or conflict()
if stop then return answer(stop) end
local list = rooms()
return answer(crowded(list) or commit(list))
