package main

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	paceEvery = 100 * time.Millisecond

	// The heap may grow by this much between collections, within the percentages.
	heapHeadroom           = 24 << 20
	minPercent, maxPercent = 30, 400
)

// paceCollector keeps a large heap near what is live, so that --memory means what
// it says: state has few pointers, so collecting it often costs little. A small
// heap is collected less often than usual. It repeats until the process ends.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := 100 * heapHeadroom / max(live[0].Value.Uint64(), 1)
	debug.SetGCPercent(int(min(max(percent, minPercent), maxPercent)))
	time.AfterFunc(paceEvery, paceCollector)
}
