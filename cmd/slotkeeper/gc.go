package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// tuneGC lets the heap grow by 64 MiB or a third between collections, whichever is more. Go's
// default would double a large ledger's memory, and collect a small one's every few calls.
func tuneGC() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	const headroom, leastHeap = 64 << 20, 4 << 20
	debug.SetGCPercent(int(max(100*headroom/max(live[0].Value.Uint64(), leastHeap), 33)))
	// This runs after the next collection.
	runtime.AddCleanup(new(*int), func(struct{}) { tuneGC() }, struct{}{})
}
