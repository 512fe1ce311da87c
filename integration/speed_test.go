//go:build integration

package integration

import (
	"testing"
	"time"
)

// BenchmarkBacklog times whole runs, exactly once, through two million records in six partitions.
func BenchmarkBacklog(b *testing.B) {
	broker := startBroker(b)
	for _, j := range []job{enrich(), join()} {
		b.Run(j.name, func(b *testing.B) {
			in := j.input(b, 2_000_000)
			feed := in.toTopics(b, broker, 6)
			for topic, records := range in.records {
				for from := 0; from < len(records); from += 20000 {
					feed(topic, from, min(from+20000, len(records)))
				}
			}
			var cpu time.Duration
			for b.Loop() {
				p := broker.runToEnd(b, j.script, "--reset")
				p.succeeds()
				cpu += p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
			}
			b.ReportMetric(float64(b.N*in.length*len(j.streams))/b.Elapsed().Seconds(), "records/s")
			b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s/op")

			for row := range in.want {
				in.want[row] *= b.N
			}
			must(b, differ(broker.follow(b, j.sinks...).all(), in.want))
		})
	}
}
