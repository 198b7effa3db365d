-- plan.lua applies a batch of commitment changes, or a pool's new slots, as one commit.
--
-- Its pools must be as the caller saw them. Its hosts need only still have the room, so
-- a plan over a thousand hosts is not starved by the boots that go on beside it.
local stop = catch_up() or fenced() or conflict()
if stop then return answer(stop) end
local list = rooms()
return answer(crowded(list) or commit(list))
