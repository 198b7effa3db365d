-- confirm.lua ends a landed server's holds on every candidate in one step, and gives
-- what they free to the pools that are owed it.
--
-- An overdue hold that is not yet collected still confirms: the server exists. A new
-- call for the same instance is a conflict, since its hold must not go with the old ones.
local stop = catch_up() or fenced() or conflict()
if stop then return answer(stop) end
local list = rooms()
return answer(crowded(list) or commit(list))
