//go:build integration

package integration

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"net"
	"testing"
	"time"
)

// writeCertificates makes an authority, ca.crt. For "broker" and "client" it
// writes a certificate NAME.crt, its key NAME.key, and both as NAME.pem.
func writeCertificates(t testing.TB, dir string) {
	var (
		authority    *x509.Certificate
		authorityKey *ecdsa.PrivateKey
	)
	for i, name := range []string{"ca", "broker", "client"} {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		must(t, err)
		cert := &x509.Certificate{
			SerialNumber: big.NewInt(int64(i + 1)), Subject: pkix.Name{CommonName: name},
			NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
			KeyUsage: x509.KeyUsageDigitalSignature, BasicConstraintsValid: true,
			DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		}
		if authority == nil {
			cert.IsCA, cert.KeyUsage = true, x509.KeyUsageCertSign
			authority, authorityKey = cert, key
		}
		signed, err := x509.CreateCertificate(rand.Reader, cert, authority, key.Public(), authorityKey)
		must(t, err)
		secret, err := x509.MarshalPKCS8PrivateKey(key)
		must(t, err)
		certText := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))
		keyText := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}))
		writeFile(t, dir, name+".crt", certText)
		writeFile(t, dir, name+".key", keyText)
		writeFile(t, dir, name+".pem", keyText+certText)
	}
}
