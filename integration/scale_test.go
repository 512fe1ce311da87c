//go:build integration

package integration

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A member is a copy of a shared job, which serves its metrics.
type member struct {
	*process
	address string
}

func TestCopiesShareTheWork(t *testing.T) {
	t.Parallel()
	const partitions = 6
	b, j := startBroker(t), enrich()
	tr := newTrial(t, j, 2**kills+2)
	tr.connect(tr.toTopics(t, b, partitions), b.follow(t, j.sinks...))

	var members []member
	join := func() {
		address := freeAddress(t)
		members = append(members, member{tr.startCopy(b.flags("--listen", address)...), address})
	}
	running := func() (all []*process) {
		for _, m := range members {
			all = append(all, m.process)
		}
		return all
	}
	// settle waits for equal shares, and for each copy to have written rows.
	settle := func() {
		await(t, "equal shares", func() error { return b.shares("streamsql.enrich", len(members), partitions/len(members)) }, running()...)
		tr.awaitWork(running()...)
	}
	// On a busy machine a copy can miss its heartbeats, and lose its share for a while.
	allAtWork := func() {
		settle()
		for slices.ContainsFunc(members, func(m member) bool { return m.metric("streamsql_sink_rows_total") == 0 }) {
			settle()
		}
	}

	join()
	join()
	join()
	allAtWork()
	for n := range *kills {
		i := tr.dice.IntN(len(members))
		leaver := members[i]
		members = slices.Delete(members, i, i+1)
		if n%2 == 0 {
			tr.strike(leaver.kill)
		} else {
			tr.strike(leaver.stop)
		}
		// Sometimes the others take over first, and sometimes the newcomer meets a group in disorder.
		if tr.dice.IntN(2) == 0 {
			settle()
		}
		join()
		tr.strike(func() {})
		allAtWork()
	}
	tr.finish(running()...)
}

// shares returns nil if the group is at rest with so many members, and each has so many partitions.
func (b *broker) shares(group string, members, each int) error {
	groups, err := b.admin.DescribeGroups(b.t.Context(), group)
	if err != nil {
		return err
	}
	var shares []int
	for _, m := range groups[group].Members {
		share := 0
		if assigned, ok := m.Assigned.AsConsumer(); ok {
			for _, topic := range assigned.Topics {
				share += len(topic.Partitions)
			}
		}
		shares = append(shares, share)
	}
	if state := groups[group].State; state != "Stable" || !slices.Equal(shares, slices.Repeat([]int{each}, members)) {
		return fmt.Errorf("the group is %q, with shares of %v", state, shares)
	}
	return nil
}

// metric adds up a metric over its labels.
func (m member) metric(name string) (sum float64) {
	m.t.Helper()
	var answer *http.Response
	await(m.t, "metrics", func() (err error) {
		answer, err = http.Get("http://" + m.address + "/metrics")
		return err
	}, m.process)
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	must(m.t, err)
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, name+"{") {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			must(m.t, err)
			sum += value
		}
	}
	return sum
}
