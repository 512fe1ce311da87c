package kafka_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/streamsql/streamsql/internal/connector/kafka"
	"github.com/streamsql/streamsql/internal/plan"
)

const secret = "hunter2"

func fileOf(t testing.TB, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestConfigureWarnsOrRefuses(t *testing.T) {
	const sasl = "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n"
	for _, test := range []struct{ file, warning, refusal string }{
		{file: "acks=all\nlinger.ms=1\ncompression.codec=zstd\nsession.timeout.ms=45000\nclient.dns.lookup=use_all_dns_ips"},
		{file: "fetch.min.bytes=1\nfetch.min.bytes=2", warning: "file:2: fetch.min.bytes is ignored"},
		{file: "group.id=g", warning: "--group-prefix"},
		{file: secret, warning: "this property is ignored"},
		{file: "security.protocol=plaintext\nsasl.password=" + secret, warning: "with this security.protocol"},
		{file: "sasl.jaas.config=" + secret, refusal: "set security.protocol"},
		{file: "sasl.password=" + secret, refusal: "set security.protocol"},
		{file: "security.protocol=SSL\nssl.crl.location=x", refusal: "weaken security"},
		{file: "security.protocol=SSL\nssl.key.location=" + secret, refusal: "no such file"},
		{file: "security.protocol=SSL\nssl.ca.pem=" + secret, refusal: "is not PEM"},
		{file: "security.protocol=" + secret, refusal: "must be one of"},
		{file: "security.protocol=SASL_SSL", refusal: "Kerberos"},
		{file: sasl + "sasl.mechanisms=GSSAPI", refusal: "Kerberos"},
		{file: sasl, refusal: "sasl.username"},
		{file: sasl + `sasl.jaas.config=PlainLoginModule required password="` + secret, refusal: "quote"},
		{file: "transactional.id=x", refusal: "cannot be set"},
		{file: "linger.ms=soon", refusal: "whole number"},
		{file: "bootstrap.servers=me:" + secret + "@host:1", refusal: "HOST:PORT"},
	} {
		config, err := kafka.Configure(kafka.Settings{Files: []string{fileOf(t, []byte(test.file))}})
		var warnings, refusal string
		if err != nil {
			refusal = err.Error()
		} else {
			warnings = strings.Join(config.Warnings(), "\n")
		}
		if (refusal == "") != (test.refusal == "") || (warnings == "") != (test.warning == "") ||
			!strings.Contains(refusal, test.refusal) || !strings.Contains(warnings, test.warning) ||
			strings.Contains(warnings, "\n") || strings.Contains(warnings+refusal, secret) {
			t.Errorf("%q: refused with %q, warned of %q", test.file, refusal, warnings)
		}
	}
}

func TestLaterBrokersWin(t *testing.T) {
	settings := kafka.Settings{Files: []string{fileOf(t, []byte("bootstrap.servers=SSL://a:1, b"))}}
	want := func(brokers string) {
		t.Helper()
		config, err := kafka.Configure(settings)
		if err != nil {
			t.Fatal(err)
		}
		if config.Cluster(plan.Text{}) != config.Cluster(plan.Text{Value: brokers}) || config.Cluster(plan.Text{}) == config.Cluster(plan.Text{Value: "z:1"}) {
			t.Errorf("the brokers are not %s", brokers)
		}
	}
	want("b:9092,a:1")
	settings.Properties = []string{"metadata.broker.list=x:1"}
	want("x:1")
	settings.Brokers = "y:1"
	want("y:1")
	if config, err := kafka.Configure(kafka.Settings{}); err != nil || config.HasBrokers() {
		t.Errorf("there is a default broker, or %v", err)
	}
}

func TestABrokerThatIsDownKeepsItsVariableSecret(t *testing.T) {
	b := newBroker(t)
	address := b.ListenAddrs()[0]
	b.ignore(kmsg.ApiVersions)
	config, err := kafka.Configure(kafka.Settings{Properties: []string{impatient}})
	b.ok(err)
	cluster := config.Cluster(plan.Text{Value: address, Shown: "${BROKERS}"})
	for _, want := range []string{"no answer", "connection refused"} {
		_, err = cluster.Plain(b.ctx)
		if b.refused(err, true, "${BROKERS}", want); strings.Contains(err.Error(), address) {
			t.Fatal(err)
		}
		b.Close()
	}
}
