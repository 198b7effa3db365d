package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// tuneGC lets the heap double between collections, but grow by at least 64 MiB, and by at most 128 MiB
// or a third. Go's default would double a large ledger's memory, and collect a small one's every few calls.
func tuneGC() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	heap := max(live[0].Value.Uint64(), 4<<20)
	growth := max(min(heap, 128<<20), 64<<20, heap/3)
	debug.SetGCPercent(int(100 * growth / heap))
	// This runs after the next collection.
	runtime.AddCleanup(new(*int), func(struct{}) { tuneGC() }, struct{}{})
}
