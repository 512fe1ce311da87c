package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/internal/connector/kafka/security"
	"github.com/streamsql/streamsql/internal/diag"
)

// A failure is an error in words for the user.
type failure struct {
	text      string
	retriable bool
	cause     error
}

func (f *failure) Error() string { return f.text }

// Is finds Kafka's own errors. It hides other causes, since a connection's EOF
// or timeout must not pass for the end of the input or of the caller's context.
func (f *failure) Is(target error) bool {
	_, isKafkas := target.(*kerr.Error)
	return isKafkas && errors.Is(f.cause, target)
}

// Retriable reports whether starting again from the last commit may help: a
// broker is down, a commit was aborted or its outcome is unknown, an election was lost.
func Retriable(err error) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.retriable
}

// retriablef returns an error that is Retriable.
func retriablef(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	return &failure{text: err.Error(), retriable: true, cause: err}
}

const (
	wrongCredentials = "the broker refused the credentials; check the user's name and password or token, and sasl.mechanism"
	brokerWantsTLS   = "the broker speaks TLS; set security.protocol to SSL or SASL_SSL"
	brokerLacksTLS   = "the broker does not speak TLS on this port; use its TLS port, or set security.protocol to PLAINTEXT or SASL_PLAINTEXT"
	brokerDown       = "; check that the brokers are up, and that the addresses they advertise can be reached from here"
)

// explain words an error of franz-go, and decides whether it is Retriable. The
// action follows "cannot", as in "read topic t". Nil, a cancelled context's error
// and an error that is worded already are returned as they are.
func (c *Cluster) explain(action string, err error) error {
	if _, worded := errors.AsType[*failure](err); err == nil || worded || errors.Is(err, context.Canceled) {
		return err
	}
	cause, retriable := c.causeOf(err)
	return &failure{text: fmt.Sprintf("cannot %s at %s: %s", action, c.shown(), diag.Printable(cause)), retriable: retriable, cause: err}
}

func (c *Cluster) shown() string { return diag.Printable(c.brokers.Shown) }

func (c *Cluster) causeOf(err error) (cause string, retriable bool) {
	if token, ok := errors.AsType[*security.TokenError](err); ok {
		return token.Error(), !token.Refused
	}
	if code, ok := errors.AsType[*kerr.Error](err); ok {
		return causeOfCode(code)
	}
	if cause := causeOfTLS(err); cause != "" {
		return cause, false
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Sprintf("no answer in %v", c.config.timeouts.request) + brokerDown, true
	}
	if isHangUp(err) {
		return "the broker closed the connection" + brokerDown, true
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return c.causeOfNetwork(op) + brokerDown, true
	}
	for _, passing := range []error{kgo.ErrRecordTimeout, kgo.ErrRecordRetries, kgo.ErrAborting, kgo.ErrClientClosed} {
		retriable = retriable || errors.Is(err, passing)
	}
	return err.Error(), retriable || kgo.IsRetryableBrokerErr(err)
}

// causeOfNetwork names the address only if no variable gave the brokers.
func (c *Cluster) causeOfNetwork(op *net.OpError) string {
	if c.brokers.Shown == c.brokers.Value {
		return op.Error()
	}
	if lookup, ok := errors.AsType[*net.DNSError](op); ok {
		return lookup.Err
	}
	if errno, ok := errors.AsType[syscall.Errno](op); ok {
		return errno.Error()
	}
	return "the connection failed"
}

func isHangUp(err error) bool {
	_, atOnce := errors.AsType[*kgo.ErrFirstReadEOF](err)
	return atOnce || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

func causeOfTLS(err error) string {
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return "the broker's certificate is for another host; connect by a name that it lists, or set ssl.endpoint.identification.algorithm=none"
	}
	if wrong, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Sprintf("the broker's certificate is not trusted (%v); name its authority in ssl.ca.location or ssl.truststore.location", wrong.Err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return brokerLacksTLS
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return fmt.Sprintf("the broker refused the TLS handshake (%v); if it wants a client certificate, "+
			"set ssl.certificate.location and ssl.key.location, or ssl.keystore.location", op.Err)
	}
	if strings.Contains(err.Error(), "tls alert") { // franz-go has no type for it
		return brokerWantsTLS
	}
	return ""
}

func causeOfCode(code *kerr.Error) (cause string, retriable bool) {
	const denied = "access is denied; this user needs an ACL that allows "
	switch code.Code {
	case kerr.SaslAuthenticationFailed.Code:
		return wrongCredentials, false
	case kerr.UnsupportedSaslMechanism.Code:
		return "the broker does not offer this sasl.mechanism; set the one that its listener has", false
	case kerr.IllegalSaslState.Code:
		return "the broker takes no login on this port; set security.protocol to SSL or PLAINTEXT", false
	case kerr.TopicAuthorizationFailed.Code:
		return denied + "it on the topic: Describe, with Read to read it, Write to write it, or Create to create it", false
	case kerr.GroupAuthorizationFailed.Code:
		return denied + "Read on the pipeline's group, whose name starts with --group-prefix", false
	case kerr.TransactionalIDAuthorizationFailed.Code:
		return denied + "Write and Describe on the pipeline's transactional ids, which start with --group-prefix", false
	case kerr.ClusterAuthorizationFailed.Code:
		return denied + "Write on the topic, or IdempotentWrite on the cluster", false
	case kerr.MessageTooLarge.Code, kerr.RecordListTooLarge.Code:
		return "the broker found a batch too large; raise the topic's max.message.bytes, or state it with -X max.request.size", false
	case kerr.InvalidRecord.Code:
		return "the broker refused a record; a compacted topic takes none without a key, so set the sink's option key", false
	case kerr.InvalidTimestamp.Code:
		return "the broker refused a record's timestamp, which is its source's; raise the topic's message.timestamp.before.max.ms or after.max.ms", false
	}
	// These end a transaction or a membership, and a new one may succeed.
	passing := []*kerr.Error{
		kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidProducerIDMapping, kerr.UnknownProducerID, kerr.InvalidTxnState,
		kerr.TransactionAbortable, kerr.ConcurrentTransactions, kerr.TransactionCoordinatorFenced, kerr.OutOfOrderSequenceNumber,
		kerr.OperationNotAttempted, kerr.UnknownMemberID, kerr.IllegalGeneration, kerr.RebalanceInProgress, kerr.BrokerNotAvailable,
	}
	return code.Error(), code.Retriable || slices.Contains(passing, code)
}
