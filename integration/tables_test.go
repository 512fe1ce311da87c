//go:build integration

package integration

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// testTables loads tables whose last offset holds no row, so that a reader which waits for it hangs.
func testTables(t *testing.T, b *broker) {
	b.createTopic(t, "probes", 1)
	b.produce(t, numbered("probes", 1, 4)...)
	row := func(topic string, id int, name string) *kgo.Record {
		return record(topic, fmt.Sprint(id), fmt.Sprintf(`{"id":%d,"name":%q}`, id, name))
	}
	expect := func(t *testing.T, topic, first, second, third string) {
		t.Helper()
		got := b.runToEnd(t, `CREATE TABLE names (id BIGINT PRIMARY KEY, name STRING) WITH (topic = '`+topic+`');
			SELECT p.n, coalesce(t.name, '') AS name FROM TOPIC 'probes' p LOOKUP ENRICH names t ON t.id = p.n`).succeeds()
		sameLines(t, got, fmt.Sprintf("{\"n\":1,\"name\":%q}\n{\"n\":2,\"name\":%q}\n{\"n\":3,\"name\":%q}", first, second, third))
	}

	t.Run("empty", func(t *testing.T) {
		b.createTopic(t, "empty", 3)
		expect(t, "empty", "", "", "")
	})

	t.Run("emptied by retention", func(t *testing.T) {
		b.createTopic(t, "emptied", 1)
		b.produce(t, row("emptied", 1, "gone"))
		b.deleteBefore(t, "emptied", 1)
		expect(t, "emptied", "", "", "")
	})

	t.Run("transactional", func(t *testing.T) {
		b.createTopic(t, "transactional", 2)
		writer := b.connect(t, kgo.TransactionalID("names"))
		write := func(end kgo.TransactionEndTry, records ...*kgo.Record) {
			must(t, writer.BeginTransaction())
			must(t, writer.ProduceSync(patient(t), records...).FirstErr())
			must(t, writer.EndTransaction(patient(t), end))
		}
		alone := row("transactional", 3, "aborted")
		alone.Partition = 1
		write(kgo.TryCommit, row("transactional", 1, "Ana"), row("transactional", 2, "Bo"))
		write(kgo.TryAbort, row("transactional", 1, "aborted"), alone)
		b.follow(t, "transactional").drain()
		expect(t, "transactional", "Ana", "Bo", "")
	})

	t.Run("compacted", func(t *testing.T) {
		b.createTopic(t, "compacted", 1, "cleanup.policy=compact", "segment.ms=50", "min.cleanable.dirty.ratio=0", "delete.retention.ms=0")
		b.produce(t, row("compacted", 1, "old"), row("compacted", 2, "Bo"), row("compacted", 3, "deleted"))
		b.produce(t, row("compacted", 1, "Ana"), record("compacted", "3", ""))
		// Only a new record closes a segment, and only closed ones are compacted.
		await(t, "compaction", func() error {
			b.produce(t, record("compacted", "4", ""))
			client := b.connect(t, kgo.ConsumeTopics("compacted"))
			defer client.Close()
			if first := client.PollFetches(patient(t)).Records(); len(first) == 0 || first[0].Offset == 0 {
				return fmt.Errorf("%d records are left, the first among them", len(first))
			}
			return nil
		})
		expect(t, "compacted", "Ana", "Bo", "")
	})
}
