package security

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/streamsql/streamsql/internal/connector/kafka/properties"
)

// contents returns the file that a property names, or the PEM that it holds.
func contents(p properties.Property) ([]byte, error) {
	if !strings.HasSuffix(p.Name, ".location") {
		return []byte(p.Value), nil
	}
	path := strings.TrimSpace(p.Value)
	data, err := readAll(path)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		// Not the path: a key may have been pasted in its place.
		return nil, p.Errorf("names a file that cannot be read: %w", cause.Err)
	}
	return data, err
}

// readAll returns a file, or those of a folder one after the other.
func readAll(path string) ([]byte, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return os.ReadFile(path)
	}
	entries, err := os.ReadDir(path)
	var all []byte
	for _, entry := range entries {
		// Such folders have dangling links and folders in them, which hold no certificate.
		if data, err := os.ReadFile(filepath.Join(path, entry.Name())); err == nil {
			all = append(append(all, data...), '\n')
		}
	}
	return all, err
}

// A store's kind is told from its bytes, as Java does, whatever ssl.*.type says.
func isPEM(data []byte) bool { return bytes.Contains(data, []byte("-----BEGIN ")) }
func isJKS(data []byte) bool { return bytes.HasPrefix(data, []byte{0xfe, 0xed, 0xfe, 0xed}) }

var pemBlock = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----`)

// pemBlocks also reads PEM that has lost its line breaks to a property's continuation lines.
func pemBlocks(data []byte) []*pem.Block {
	var blocks []*pem.Block
	for _, m := range pemBlock.FindAllSubmatch(data, -1) {
		if block, _ := pem.Decode(fmt.Appendf(nil, "-----BEGIN %s-----\n%s\n-----END %[1]s-----\n", m[1], bytes.TrimSpace(m[2]))); block != nil {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

func pemCertificates(data []byte) (chain [][]byte) {
	for _, block := range pemBlocks(data) {
		if block.Type == "CERTIFICATE" {
			chain = append(chain, block.Bytes)
		}
	}
	return chain
}

func rawOf(certificates []*x509.Certificate) (chain [][]byte) {
	for _, c := range certificates {
		chain = append(chain, c.Raw)
	}
	return chain
}

// trusted returns the authorities that the properties name, or nil for the system's.
func trusted(set *properties.Set) (*x509.CertPool, error) {
	p := set.Take("ssl.ca.location", "ssl.ca.pem", "ssl.truststore.location", "ssl.truststore.certificates")
	password := set.Take("ssl.truststore.password").Value
	if _, err := set.Take("ssl.truststore.type").Choice("", "JKS", "PKCS12", "PEM"); err != nil {
		return nil, err
	}
	if p.Word() == "" || p.Word() == "probe" {
		return nil, nil
	}
	return authorities(p, password)
}

func authorities(p properties.Property, password string) (*x509.CertPool, error) {
	data, err := contents(p)
	if err != nil {
		return nil, err
	}
	all, err := storedCertificates(data, password)
	if err != nil {
		return nil, p.Errorf("is not PEM, nor a JKS or PKCS12 store that ssl.truststore.password opens: %w", err)
	}
	pool, found := x509.NewCertPool(), false
	for _, der := range all {
		// Bundles have old certificates that Go refuses. To leave one out only trusts less.
		if c, err := x509.ParseCertificate(der); err == nil {
			pool.AddCert(c)
			found = true
		}
	}
	if !found {
		return nil, p.Errorf("holds no certificate that can be read")
	}
	return pool, nil
}

func storedCertificates(data []byte, password string) (all [][]byte, err error) {
	switch {
	case isJKS(data):
		store := keystore.New()
		if err := store.Load(bytes.NewReader(data), []byte(password)); err != nil {
			return nil, err
		}
		for _, alias := range store.Aliases() {
			if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
				all = append(all, entry.Certificate.Content)
			}
		}
		return all, nil
	case isPEM(data):
		return pemCertificates(data), nil
	}
	certificates, err := pkcs12.DecodeTrustStore(data, password)
	if err != nil {
		// One store may serve as both the key store and the trust store.
		if _, leaf, rest, keyErr := pkcs12.DecodeChain(data, password); keyErr == nil {
			return rawOf(append(rest, leaf)), nil
		}
	}
	return rawOf(certificates), err
}

// identity returns the client's certificate, if the properties name one.
func identity(set *properties.Set) ([]tls.Certificate, error) {
	var (
		key           = set.Take("ssl.key.location", "ssl.key.pem", "ssl.keystore.key", "ssl.keystore.location")
		chain         = set.Take("ssl.certificate.location", "ssl.certificate.pem", "ssl.keystore.certificate.chain")
		keyPassword   = set.Take("ssl.key.password").Value
		storePassword = set.Take("ssl.keystore.password").Value
	)
	if _, err := set.Take("ssl.keystore.type").Choice("", "JKS", "PKCS12", "PEM"); err != nil {
		return nil, err
	}
	switch {
	case key.Word() == "" && chain.Word() == "":
		return nil, nil
	case key.Word() == "":
		return nil, chain.Errorf("needs its private key; set ssl.key.location or ssl.keystore.key")
	}
	data, err := contents(key)
	if err != nil {
		return nil, err
	}
	c, err := storedKey(data, storePassword, keyPassword)
	if err != nil {
		return nil, key.Errorf("gives no private key: %w", err)
	}
	if chain.Word() != "" && (len(c.Certificate) == 0 || chain.Beats(key) || key.Name != "ssl.keystore.location") {
		if data, err = contents(chain); err != nil {
			return nil, err
		}
		c.Certificate = pemCertificates(data)
	}
	if len(c.Certificate) == 0 {
		return nil, key.Errorf("needs its certificate, as PEM; set ssl.certificate.location or ssl.keystore.certificate.chain")
	}
	if !isPair(c) {
		return nil, key.Errorf("is not the key of the client's certificate, which must come first in its chain")
	}
	return []tls.Certificate{c}, nil
}

func isPair(c tls.Certificate) bool {
	leaf, err := x509.ParseCertificate(c.Certificate[0])
	signer, canSign := c.PrivateKey.(crypto.Signer)
	if err != nil || !canSign {
		return false
	}
	public, ok := signer.Public().(interface{ Equal(crypto.PublicKey) bool })
	return ok && public.Equal(leaf.PublicKey)
}

func storedKey(data []byte, storePassword, keyPassword string) (c tls.Certificate, err error) {
	switch {
	case isJKS(data):
		return jksKey(data, storePassword, keyPassword)
	case isPEM(data):
		blocks := pemBlocks(data)
		i := slices.IndexFunc(blocks, func(b *pem.Block) bool { return strings.HasSuffix(b.Type, "PRIVATE KEY") })
		if i < 0 {
			return c, errors.New("it has no PRIVATE KEY block")
		}
		c.Certificate = pemCertificates(data)
		if c.PrivateKey, err = pemKey(blocks[i], []byte(keyPassword)); err != nil {
			return c, errors.New("the key is damaged, or ssl.key.password does not open it")
		}
		return c, nil
	}
	key, leaf, rest, err := pkcs12.DecodeChain(data, storePassword)
	if err != nil {
		return c, fmt.Errorf("it is not PEM, nor a JKS or PKCS12 store that ssl.keystore.password opens: %w", err)
	}
	return tls.Certificate{PrivateKey: key, Certificate: append([][]byte{leaf.Raw}, rawOf(rest)...)}, nil
}

func pemKey(block *pem.Block, password []byte) (_ crypto.PrivateKey, err error) {
	der := block.Bytes
	if x509.IsEncryptedPEMBlock(block) { //nolint:staticcheck // OpenSSL's old format is weak, but such keys are in use
		if der, err = x509.DecryptPEMBlock(block, password); err != nil { //nolint:staticcheck // likewise
			return nil, err
		}
	}
	switch block.Type {
	case "ENCRYPTED PRIVATE KEY":
		return pkcs8.ParsePKCS8PrivateKey(der, password)
	case "RSA PRIVATE KEY":
		return x509.ParsePKCS1PrivateKey(der)
	case "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(der)
	}
	return x509.ParsePKCS8PrivateKey(der)
}

func jksKey(data []byte, storePassword, keyPassword string) (c tls.Certificate, err error) {
	store := keystore.New(keystore.WithOrderedAliases())
	if err := store.Load(bytes.NewReader(data), []byte(storePassword)); err != nil {
		return c, errors.New("the store is damaged, or ssl.keystore.password does not open it")
	}
	aliases := slices.DeleteFunc(store.Aliases(), func(alias string) bool { return !store.IsPrivateKeyEntry(alias) })
	if len(aliases) != 1 {
		return c, fmt.Errorf("the store must have one key, and has %d", len(aliases))
	}
	if keyPassword == "" {
		keyPassword = storePassword
	}
	entry, err := store.GetPrivateKeyEntry(aliases[0], []byte(keyPassword))
	if err != nil {
		return c, errors.New("ssl.key.password does not open the store's key")
	}
	for _, link := range entry.CertificateChain {
		c.Certificate = append(c.Certificate, link.Content)
	}
	c.PrivateKey, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey)
	return c, err
}
