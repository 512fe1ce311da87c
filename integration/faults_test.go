//go:build integration

package integration

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// deleteBefore does to a topic's first partition what retention does.
func (b *broker) deleteBefore(t *testing.T, topic string, offset int64) {
	t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, offset, -1)
	deleted, err := b.admin.DeleteRecords(patient(t), offsets)
	must(t, errors.Join(err, deleted.Error()))
}

// holds checks that a topic has just the values of these records.
func (b *broker) holds(t *testing.T, topic string, records ...*kgo.Record) {
	t.Helper()
	want := rows{}
	for _, r := range records {
		want.add(topic, r.Value)
	}
	must(t, differ(b.follow(t, topic).all(), want))
}

func testRetention(t *testing.T, b *broker) {
	eachMode(t, b, "retention", func(t *testing.T, name, script string) {
		in, out := name+".in", name+".out"
		b.produce(t, numbered(in, 0, 10)...)
		b.runToEnd(t, script).succeeds()
		b.produce(t, numbered(in, 10, 60)...)
		b.deleteBefore(t, in, 47)

		b.runToEnd(t, script).failsWith(in, "retention", "37", "--reset")
		b.holds(t, out, numbered(out, 0, 10)...)

		b.runToEnd(t, script, "--reset").succeeds()
		b.holds(t, out, append(numbered(out, 0, 10), numbered(out, 47, 60)...)...)
	})
}

// recreate replaces a topic with a new one of the same name.
func (b *broker) recreate(t *testing.T, topic string) {
	t.Helper()
	_, err := b.admin.DeleteTopic(patient(t), topic)
	must(t, err)
	b.client.PurgeTopicsFromClient(topic)
	b.createTopic(t, topic, 1)
}

// testRecreatedTopic makes the new topic longer than the old, so that the saved offset looks good.
func testRecreatedTopic(t *testing.T, b *broker) {
	// Kafka forgets a group's offsets with their topic, so a shared job must find out another way.
	eachMode(t, b, "recreated", func(t *testing.T, name, script string) {
		in, out := name+".in", name+".out"
		b.produce(t, numbered(in, 0, 10)...)
		b.runToEnd(t, script).succeeds()
		b.holds(t, out, numbered(out, 0, 10)...)
		b.recreate(t, in)
		b.produce(t, numbered(in, 10, 40)...)
		if script == relay(name) {
			await(t, "the group to forget", func() error {
				offsets, err := b.admin.FetchOffsets(t.Context(), "streamsql."+name)
				if _, kept := offsets.Lookup(in, 0); kept {
					return errors.New("it has an offset")
				}
				return err
			})
		}
		b.runToEnd(t, script).failsWith(in, "created", "--reset")
		b.runToEnd(t, script, "--reset").succeeds()
		b.holds(t, out, numbered(out, 0, 40)...)
	})
}

func testTopicRecreatedMidRun(t *testing.T, b *broker) {
	eachMode(t, b, "recreated_live", func(t *testing.T, name, script string) {
		in, out := name+".in", name+".out"
		b.produce(t, numbered(in, 0, 10)...)
		p, reader, seen := streamsql(t, "streamsql", script, b.flags()...), b.follow(t, out), 0
		await(t, "the first rows", func() error {
			if reader.peek(func([]byte) { seen++ }); seen < 10 {
				return fmt.Errorf("%d have come", seen)
			}
			return nil
		}, p)
		b.recreate(t, in)
		b.produce(t, numbered(in, 10, 40)...)
		p.failsWith(in, "deleted")
		b.holds(t, out, numbered(out, 0, 10)...)
	})
}

// testWrongCredentials expects no retries: with them, the command would outlast the test's patience.
func testWrongCredentials(t *testing.T, b *broker) {
	b.createTopic(t, "guarded.in", 1)
	const wrong = "sasl.password=not-the-password\n"
	for _, c := range []struct{ name, properties, message string }{
		{"PLAIN", kcatSASL + "sasl.mechanism=PLAIN\n" + wrong, "refused the credentials"},
		{"SCRAM", kcatSASL + "sasl.mechanism=SCRAM-SHA-256\n" + wrong, "refused the credentials"},
		{"no client certificate", kcatMTLS, "client certificate"},
		{"unknown authority", "bootstrap.servers=${mtls}\nsecurity.protocol=SSL\n", "not trusted"},
		{"no TLS", "bootstrap.servers=${sasl}\n", "security.protocol"},
		{"no login", "bootstrap.servers=${sasl}\nsecurity.protocol=SSL\nssl.ca.location=${dir}/ca.crt\n", "wants a login"},
	} {
		t.Run(c.name, func(t *testing.T) {
			file := writeFile(t, t.TempDir(), "kcat.conf", b.expand(c.properties))
			p := streamsql(t, "streamsql", relay("guarded"), "-F", file, "--retry-for", "10m")
			p.failsWith(c.message)
			if strings.Contains(p.stderr.String(), "not-the-password") {
				t.Error("the password is shown")
			}
		})
	}
}

func testLargeRecord(t *testing.T, b *broker) {
	b.createTopic(t, "large.in", 1)
	b.createTopic(t, "large.out", 1, "max.message.bytes=4096")
	// Together, the small records are too large for one batch as well.
	small := numbered("large.in", 0, 2000)
	b.produce(t, record("large.in", "", fmt.Sprintf(`{"n":%q}`, strings.Repeat("x", 5000))))
	b.produce(t, small...)

	b.runToEnd(t, relay("large")).failsWith("large.out", "max.message.bytes", "ON ERROR")
	b.holds(t, "large.out")

	b.runToEnd(t, relay("large")+" ON ERROR ROUTE TO TOPIC 'large.dead'").succeeds()
	b.holds(t, "large.out", small...)
	if letters := b.follow(t, "large.dead").drain(); len(letters) != 1 || !strings.Contains(string(letters[0].Value), "max.message.bytes") {
		t.Errorf("%d dead letters, want one that gives the cause", len(letters))
	}
}

func testMissingTopics(t *testing.T, b *broker) {
	b.createTopic(t, "invoices.in", 1)
	b.produce(t, numbered("invoices.in", 0, 3)...)
	b.runToEnd(t, relay("invoicse")).failsWith("invoicse.in", "invoices.in")

	b.runToEnd(t, relay("invoices")).succeeds()
	b.holds(t, "invoices.out", numbered("invoices.out", 0, 3)...)
}
