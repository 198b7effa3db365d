-- sync.lua returns what the caller has missed, and writes nothing.
return answer(catch_up() or 'current')
