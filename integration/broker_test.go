//go:build integration

package integration

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const user, password = "ana", "open-sesame"

// serverProperties has one node do everything, and do it at once.
const serverProperties = `
process.roles=broker,controller
node.id=1
log.dirs=${dir}/data
controller.quorum.voters=1@${controller}
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAINTEXT
listeners=PLAINTEXT://${plain},SASL_SSL://${sasl},SSL://${mtls},CONTROLLER://${controller}
advertised.listeners=PLAINTEXT://${plain},SASL_SSL://${sasl},SSL://${mtls}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL,CONTROLLER:PLAINTEXT

ssl.keystore.type=PEM
ssl.keystore.location=${dir}/broker.pem
ssl.truststore.type=PEM
ssl.truststore.location=${dir}/ca.crt
listener.name.ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_${user}="${password}";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";

auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=2
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=2
transaction.abort.timed.out.transaction.cleanup.interval.ms=500
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
broker.heartbeat.interval.ms=500
log.cleaner.backoff.ms=500
log.cleaner.dedupe.buffer.size=8388608
num.network.threads=1
num.io.threads=2
`

// A broker is Apache Kafka in KRaft mode, on loopback. It lasts as long as its test.
type broker struct {
	t                 testing.TB
	dir               string // has the certificates too
	plain, sasl, mtls string // the listeners' addresses
	config            string
	server            *process
	client            *kgo.Client // writes to the partition that a record names
	admin             *kadm.Client
}

func startBroker(t testing.TB) *broker {
	b := &broker{t: t, dir: t.TempDir(), plain: freeAddress(t), sasl: freeAddress(t), mtls: freeAddress(t)}
	writeCertificates(t, b.dir)
	b.config = writeFile(t, b.dir, "server.properties", b.expand(strings.ReplaceAll(serverProperties, "${controller}", freeAddress(t))))
	start(t, "kafka-storage", java("kafka.tools.StorageTool", "format", "-c", b.config, "-t", "c3RyZWFtc3FsLXRlc3RzIQ",
		"--add-scram", b.expand("SCRAM-SHA-256=[name=${user},password=${password}]"),
		"--add-scram", b.expand("SCRAM-SHA-512=[name=${user},password=${password}]"))).succeeds()
	b.client = b.connect(t)
	b.admin = kadm.NewClient(b.client)
	b.start()
	return b
}

// expand fills in the broker's particulars.
func (b *broker) expand(text string) string {
	values := map[string]string{"dir": b.dir, "plain": b.plain, "sasl": b.sasl, "mtls": b.mtls, "user": user, "password": password}
	return os.Expand(text, func(name string) string { return values[name] })
}

// freeAddress keeps a port for the test. The port is below those that the system hands to outgoing
// connections, one of which could take it while a broker is down. Its odd neighbour stays bound
// as a claim, so that other tests and other runs pass it over.
func freeAddress(t testing.TB) string {
	for range 1000 {
		port := 20000 + 2*rand.IntN(6000)
		claim, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port+1))
		if err != nil {
			continue
		}
		t.Cleanup(func() { claim.Close() })
		if trial, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			must(t, trial.Close())
			return trial.Addr().String()
		}
	}
	t.Fatal("found no free port")
	return ""
}

func (b *broker) start() {
	b.server = start(b.t, "the broker", java("kafka.Kafka", b.config))
	await(b.t, "the broker", func() error {
		ctx, cancel := context.WithTimeout(b.t.Context(), 5*time.Second)
		defer cancel()
		return b.client.Ping(ctx)
	}, b.server)
}

func (b *broker) connect(t testing.TB, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(b.plain), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0),
		kgo.MetadataMinAge(100 * time.Millisecond), kgo.UnknownTopicRetries(-1), kgo.RetryTimeout(patience),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }), kgo.RequestRetries(2000),
	}, options...)...)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// patient is a context for one request.
func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// createTopic returns once the topic can be used. Settings are "name=value".
func (b *broker) createTopic(t testing.TB, topic string, partitions int, settings ...string) {
	t.Helper()
	configs := map[string]*string{}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		configs[name] = &value
	}
	created, err := b.admin.CreateTopic(patient(t), int32(partitions), 1, configs, topic)
	must(t, err)
	// The controller answers before the broker knows, which may still have an older topic of this name.
	await(t, "topic "+topic, func() error {
		known, err := b.admin.ListTopics(t.Context(), topic)
		if known[topic].ID != created.ID {
			return errors.Join(err, errors.New("the broker does not know it"))
		}
		return nil
	})
	b.ends(t, topic)
}

// ends returns the high watermarks, which count open and aborted transactions too.
func (b *broker) ends(t testing.TB, topics ...string) (ends kadm.ListedOffsets) {
	t.Helper()
	await(t, fmt.Sprint("the ends of ", topics), func() (err error) {
		ends, err = b.admin.ListEndOffsets(t.Context(), topics...)
		for _, topic := range topics {
			if len(ends[topic]) == 0 {
				return errors.Join(err, errors.New("no partitions"))
			}
		}
		return errors.Join(err, ends.Error())
	})
	return ends
}

func (b *broker) produce(t testing.TB, records ...*kgo.Record) {
	t.Helper()
	must(t, b.client.ProduceSync(patient(t), records...).FirstErr())
}

// record is for a topic's first partition. An empty key or value is null.
func record(topic, key, value string) *kgo.Record {
	r := &kgo.Record{Topic: topic}
	if key != "" {
		r.Key = []byte(key)
	}
	if value != "" {
		r.Value = []byte(value)
	}
	return r
}

// flags are those of a job on this broker. A dead copy is soon given up, and a slow broker never.
func (b *broker) flags(more ...string) []string {
	return append([]string{
		"-b", b.plain, "--retry-for", "10m",
		"-X", "session.timeout.ms=4000", "-X", "heartbeat.interval.ms=300", "-X", "transaction.timeout.ms=6000",
	}, more...)
}
