package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/streamsql/streamsql/internal/plan"
)

// A Cluster is a list of brokers. It holds no connection: those belong to the
// readers and sessions that it opens. It is safe for concurrent use.
type Cluster struct {
	config  *Config
	brokers plan.Text
	seeds   []string
	invalid error // why there are no seeds

	mu         sync.Mutex
	batchLimit map[string]int // by topic, as last described
}

// Cluster returns the cluster of a place's own brokers or, if it has none, of
// the settings'. The same brokers give the same *Cluster.
func (c *Config) Cluster(brokers plan.Text) *Cluster {
	if brokers.Value == "" {
		brokers = plan.Text{Value: c.brokers, Shown: c.brokers}
	}
	seeds, invalid := seedsOf(brokers.Value)
	slices.Sort(seeds)
	key := fmt.Sprint(slices.Compact(slices.Clone(seeds)), invalid)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.clusters[key] == nil {
		c.clusters[key] = &Cluster{config: c, brokers: brokers, seeds: seeds, invalid: invalid, batchLimit: make(map[string]int)}
	}
	return c.clusters[key]
}

// options returns a client's options. Those of extra come last, and so win.
func (c *Cluster) options(extra ...kgo.Opt) ([]kgo.Opt, error) {
	if c.invalid != nil {
		return nil, c.invalid // without seeds, franz-go would try localhost
	}
	config := c.config
	metadataAge := min(max(config.timeouts.metadata, time.Second), time.Hour)
	options := []kgo.Opt{
		kgo.SeedBrokers(c.seeds...),
		kgo.ClientID(config.clientID),
		kgo.DisableClientMetrics(),
		kgo.DialTimeout(config.timeouts.request),
		kgo.RetryTimeout(config.timeouts.request),
		kgo.MetadataMaxAge(metadataAge),
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.BrokerMaxReadBytes(256 << 20), // less than a TLS alert would be taken for

		kgo.FetchIsolationLevel(kgo.ReadCommitted()),

		kgo.RecordPartitioner(kgo.BasicConsistentPartitioner(partitioner)),
		kgo.ProducerBatchCompression(config.compression),
		kgo.ProducerBatchMaxBytesFn(c.batchLimitOf),
		kgo.ProducerLinger(config.linger),
		kgo.StopProducerOnDataLossDetected(),
		kgo.MaxBufferedRecords(math.MaxInt32), // a producer does its own waiting, which can give up
	}
	if config.security.TLS != nil {
		options = append(options, kgo.DialTLSConfig(config.security.TLS))
	}
	if config.security.SASL != nil {
		options = append(options, kgo.SASL(config.security.SASL))
	}
	return append(options, extra...), nil
}

// connect returns a client that a broker has answered. The caller closes it.
func (c *Cluster) connect(ctx context.Context, extra ...kgo.Opt) (*kgo.Client, error) {
	options, err := c.options(extra...)
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return nil, fmt.Errorf("cannot use these Kafka properties: %w", err)
	}
	if err := c.reach(ctx, client); err != nil {
		client.Close()
		return nil, err
	}
	return client, nil
}

// patiently returns a context that ends when brokers have been silent for too long.
func (c *Cluster) patiently(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, c.config.timeouts.request)
}

// reach checks that a broker answers and lets the client in, or says why not.
func (c *Cluster) reach(ctx context.Context, client *kgo.Client) error {
	limited, cancel := c.patiently(ctx)
	defer cancel()
	err := client.Ping(limited)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	mismatch := ""
	if isHangUp(err) {
		mismatch = c.whyHungUp(limited, client)
	} else if errors.Is(err, context.DeadlineExceeded) && c.lacksTLS(ctx) {
		mismatch = brokerLacksTLS // it took the handshake for the start of a huge request
	}
	if mismatch != "" {
		return &failure{text: fmt.Sprintf("cannot connect to Kafka at %s: %s", c.shown(), mismatch), cause: err}
	}
	return c.explain("connect to Kafka", err)
}

// whyHungUp tells a mismatch of security from a broker that is starting or
// stopping: either just hangs up. It returns "" if it finds no mismatch.
func (c *Cluster) whyHungUp(ctx context.Context, client *kgo.Client) string {
	security := c.config.security
	if c.greet(ctx, security.TLS) == nil {
		switch {
		case !isHangUp(client.Ping(ctx)): // it has only just come up
			return ""
		case security.SASL == nil:
			return "the broker wants a login; set security.protocol to SASL_SSL or SASL_PLAINTEXT, with sasl.mechanism and credentials"
		}
		return wrongCredentials
	}
	if security.TLS != nil {
		if c.lacksTLS(ctx) {
			return brokerLacksTLS
		}
		return ""
	}
	err := c.greet(ctx, &tls.Config{MinVersion: tls.VersionTLS12})
	if _, hasCertificate := errors.AsType[*tls.CertificateVerificationError](err); err == nil || hasCertificate {
		return brokerWantsTLS
	}
	return ""
}

// lacksTLS reports whether TLS is asked for, and a seed answers without it.
func (c *Cluster) lacksTLS(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return c.config.security.TLS != nil && c.greet(ctx, nil) == nil
}

// A greeting notes that a broker has said which versions it speaks. franz-go asks that
// by itself on connecting, and a broker that wants a login hangs up if it is asked again.
type greeting struct{ answered atomic.Bool }

// OnBrokerRead is franz-go's hook.
func (g *greeting) OnBrokerRead(_ kgo.BrokerMetadata, _ int16, _ int, _, _ time.Duration, err error) {
	if err == nil {
		g.answered.Store(true)
	}
}

// greet asks the seeds which versions they speak, which takes no credentials.
func (c *Cluster) greet(ctx context.Context, config *tls.Config) error {
	var g greeting
	options := []kgo.Opt{kgo.SeedBrokers(c.seeds...), kgo.ClientID(c.config.clientID), kgo.DisableClientMetrics(), kgo.WithHooks(&g)}
	if config != nil {
		options = append(options, kgo.DialTLSConfig(config))
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	defer client.Close()
	var errs []error
	for _, seed := range client.SeedBrokers() {
		request := kmsg.NewPtrApiVersionsRequest()
		request.ClientSoftwareName, request.ClientSoftwareVersion = "streamsql", "1"
		if _, err = seed.Request(ctx, request); err == nil || g.answered.Load() {
			return nil
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
