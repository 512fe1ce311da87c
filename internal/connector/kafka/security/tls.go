package security

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/connector/kafka/properties"
)

func newTLS(set *properties.Set) (_ *tls.Config, err error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if config.RootCAs, err = trusted(set); err != nil {
		return nil, err
	}
	if config.Certificates, err = identity(set); err != nil {
		return nil, err
	}
	if err := limitVersions(set, config); err != nil {
		return nil, err
	}
	verify, err := set.Take("enable.ssl.certificate.verification").Choice("true", "true", "false")
	if err != nil {
		return nil, err
	}
	names, err := set.Take("ssl.endpoint.identification.algorithm").Choice("https", "https", "none", "")
	if err != nil {
		return nil, err
	}
	// Go checks the chain and the host's name together, or neither.
	config.InsecureSkipVerify = verify == "false" || names != "https"
	if verify == "true" && names != "https" {
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, config.RootCAs) }
	}
	return config, nil
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	if len(chain) == 0 {
		return &tls.CertificateVerificationError{Err: errors.New("the broker has no certificate")}
	}
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, c := range chain[1:] {
		options.Intermediates.AddCert(c)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

func limitVersions(set *properties.Set, config *tls.Config) error {
	// In Java this is the newest version to offer, so it never rules out a weaker one.
	if _, err := set.Take("ssl.protocol").Choice("TLS", "TLS", "TLSv1.2", "TLSv1.3"); err != nil {
		return err
	}
	if p := set.Take("ssl.enabled.protocols"); p.Word() != "" {
		versions := strings.Split(strings.ReplaceAll(p.Word(), " ", ""), ",")
		switch old, current := slices.Contains(versions, "tlsv1.2"), slices.Contains(versions, "tlsv1.3"); {
		case !old && !current:
			return p.Errorf("must include TLSv1.2 or TLSv1.3")
		case !old:
			config.MinVersion = tls.VersionTLS13
		case !current:
			config.MaxVersion = tls.VersionTLS12
		}
	}
	return nil
}
