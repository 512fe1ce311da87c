package kafka_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/streamsql/streamsql/internal/connector/kafka"
	"github.com/streamsql/streamsql/internal/plan"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// selfSigned returns a certificate that is its own authority.
func selfSigned(addresses ...net.IP) tls.Certificate {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: addresses}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: must(x509.ParseCertificate(der))}
}

func pemOf(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// wantLogin connects with a file of properties, and expects that refusal, or with "" none.
func (b *broker) wantLogin(properties, refusal string) {
	b.Helper()
	config, err := kafka.Configure(kafka.Settings{Brokers: b.ListenAddrs()[0], Files: []string{fileOf(b, []byte(properties))}})
	if err == nil {
		var session kafka.Session
		if session, err = config.Cluster(plan.Text{}).Plain(b.ctx); err == nil {
			b.ok(session.Close())
		}
	}
	if refusal == "" {
		b.ok(err)
	} else if b.refused(err, false, refusal); strings.Contains(err.Error(), secret) {
		b.Fatal(err)
	}
}

func TestTLS(t *testing.T) {
	server, client, nameless := selfSigned(net.IPv4(127, 0, 0, 1)), selfSigned(), selfSigned()
	clients := x509.NewCertPool()
	clients.AddCert(client.Leaf)
	var (
		oneWay   = &tls.Config{Certificates: []tls.Certificate{server}}
		mutual   = &tls.Config{Certificates: []tls.Certificate{server}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients}
		misnamed = &tls.Config{Certificates: []tls.Certificate{nameless}}

		keyDER     = must(x509.MarshalPKCS8PrivateKey(client.PrivateKey))
		key, chain = pemOf("PRIVATE KEY", keyDER), pemOf("CERTIFICATE", client.Leaf.Raw)
		locked     = fileOf(t, pemOf("ENCRYPTED PRIVATE KEY", must(pkcs8.MarshalPrivateKey(client.PrivateKey, []byte(secret), nil))))
	)
	store, jks := keystore.New(), new(bytes.Buffer)
	entry := func(c tls.Certificate) keystore.Certificate {
		return keystore.Certificate{Type: "X509", Content: c.Leaf.Raw}
	}
	must(0, store.SetTrustedCertificateEntry("ca", keystore.TrustedCertificateEntry{Certificate: entry(server)}))
	must(0, store.SetPrivateKeyEntry("me", keystore.PrivateKeyEntry{PrivateKey: keyDER, CertificateChain: []keystore.Certificate{entry(client)}}, []byte(secret)))
	must(0, store.Store(jks, []byte(secret)))

	const ssl, anyName = "security.protocol=SSL\n", "ssl.endpoint.identification.algorithm=\n"
	trusting := func(c tls.Certificate) string {
		return ssl + "ssl.ca.location=" + fileOf(t, pemOf("CERTIFICATE", c.Leaf.Raw)) + "\n"
	}
	stores := func(trust, key []byte) string {
		return fmt.Sprintf(ssl+"ssl.truststore.location=%s\nssl.keystore.location=%s\nssl.truststore.password=%s\nssl.keystore.password=%[3]s\n",
			fileOf(t, trust), fileOf(t, key), secret)
	}
	continued := func(data []byte) string { return strings.ReplaceAll(string(data), "\n", " \\\n  ") + "\n" }
	identified := trusting(server) + "ssl.certificate.location=" + fileOf(t, chain) + "\n"
	for name, test := range map[string]struct {
		broker              *tls.Config
		properties, refusal string
	}{
		"one way":        {oneWay, trusting(server), ""},
		"untrusted":      {oneWay, trusting(client), "not trusted"},
		"unchecked":      {oneWay, ssl + "enable.ssl.certificate.verification=false", ""},
		"another host":   {misnamed, trusting(nameless), "another host"},
		"any host":       {misnamed, trusting(nameless) + anyName, ""},
		"any untrusted":  {misnamed, trusting(server) + anyName, "not trusted"},
		"plain client":   {oneWay, "", "speaks TLS"},
		"plain broker":   {nil, trusting(server) + impatient, "does not speak TLS"},
		"no certificate": {mutual, trusting(server), "client certificate"},
		"files":          {mutual, identified + "ssl.key.location=" + fileOf(t, key), ""},
		"encrypted":      {mutual, identified + "ssl.key.location=" + locked + "\nssl.key.password=" + secret, ""},
		"wrong password": {mutual, identified + "ssl.key.location=" + locked + "\nssl.key.password=x" + secret, "ssl.key.password"},
		"inline":         {mutual, trusting(server) + "ssl.keystore.key=" + continued(key) + "ssl.keystore.certificate.chain=" + continued(chain), ""},
		"JKS":            {mutual, stores(jks.Bytes(), jks.Bytes()), ""},
		"PKCS12": {mutual, stores(must(pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{server.Leaf}, secret)),
			must(pkcs12.Modern.Encode(client.PrivateKey, client.Leaf, nil, secret))), ""},
	} {
		t.Run(name, func(t *testing.T) {
			var options []kfake.Opt
			if test.broker != nil {
				options = append(options, kfake.TLS(test.broker))
			}
			newBroker(t, options...).wantLogin(test.properties, test.refusal)
		})
	}
}

func TestSASL(t *testing.T) {
	const password = secret + `\x`
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			b := newBroker(t, kfake.EnableSASL(), kfake.Superuser(mechanism, "me", password))
			base := "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=" + mechanism + "\n"
			jaas := base + "sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\\n" +
				`  username="me" password='` + secret + `\\\\x';` + "\n"
			b.wantLogin(base+"sasl.username=me\nsasl.password="+password, "")
			b.wantLogin(jaas, "")
			b.wantLogin(jaas+"sasl.password="+secret, "refused the credentials")
			b.wantLogin("", "wants a login")
		})
	}
}

func TestOAuth(t *testing.T) {
	endpoint := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if id, given, _ := r.BasicAuth(); id != "me" || given != secret || r.FormValue("grant_type") != "client_credentials" {
			http.Error(w, secret, http.StatusUnauthorized)
			return
		}
		fmt.Fprintf(w, `{"access_token":"for-%s","expires_in":600}`, r.FormValue("scope"))
	}))
	defer endpoint.Close()
	b := newBroker(t)
	b.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.KeepControl()
		switch request := request.(type) {
		case *kmsg.SASLHandshakeRequest:
			return request.ResponseKind(), nil, true
		case *kmsg.SASLAuthenticateRequest:
			response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
			if !strings.Contains(string(request.SASLAuthBytes), "Bearer for-kafka\x01pool=7") {
				response.ErrorCode = kerr.SaslAuthenticationFailed.Code
			}
			return response, nil, true
		}
		return nil, nil, false
	})
	authority := fileOf(t, pemOf("CERTIFICATE", endpoint.Certificate().Raw))
	base := "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=" + endpoint.URL + "\n"
	kcat := base + "https.ca.location=" + authority + strings.Join([]string{
		"", "method=oidc", "client.id=me", "client.secret=" + secret, "scope=kafka", "extensions=pool=7", "",
	}, "\nsasl.oauthbearer.")
	b.wantLogin(kcat+"scope=kafka", "")
	b.wantLogin(kcat+"scope=other", "refused the credentials")
	b.wantLogin(kcat+"client.id=other", "401")
	b.wantLogin(base+fmt.Sprintf(`sasl.jaas.config=OAuthBearerLoginModule required clientId=me clientSecret=%s scope=kafka extension_pool=7 `+
		`ssl.truststore.location=%q;`, secret, authority), "")
}
