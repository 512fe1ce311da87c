package security

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/streamsql/streamsql/internal/connector/kafka/properties"
)

// credentials are the properties and the options of sasl.jaas.config, as one.
type credentials struct {
	set   *properties.Set
	jaas  properties.Property
	login properties.Login
}

// take returns an option of the login module or a property, whichever was given last.
func (c credentials) take(option string, names ...string) string {
	p := c.set.Take(names...)
	if value, ok := c.login.Options[option]; ok && c.jaas.Beats(p) {
		return value
	}
	return p.Value
}

func newSASL(set *properties.Set, protocol properties.Property) (sasl.Mechanism, error) {
	const supported = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER"
	p := set.Take("sasl.mechanism", "sasl.mechanisms")
	switch {
	case !p.IsSet():
		return nil, protocol.Errorf("needs sasl.mechanism, whose usual default GSSAPI (Kerberos) is not supported; set it to " + supported)
	case p.Word() == "gssapi":
		return nil, p.Errorf("is GSSAPI (Kerberos), which is not supported; use a listener with " + supported + ", or with client certificates")
	}
	mechanism, err := p.Choice("", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")
	if err != nil {
		return nil, err
	}
	c, err := newCredentials(set)
	if err != nil {
		return nil, err
	}
	if mechanism == "OAUTHBEARER" {
		return newOAuth(c, p)
	}
	user, password := c.take("username", "sasl.username"), c.take("password", "sasl.password")
	if user == "" || password == "" {
		return nil, p.Errorf("needs a user's name and password; set sasl.username and sasl.password, or sasl.jaas.config")
	}
	auth := scram.Auth{User: user, Pass: password, IsToken: strings.EqualFold(c.take("tokenauth"), "true")}
	switch mechanism {
	case "SCRAM-SHA-256":
		return auth.AsSha256Mechanism(), nil
	case "SCRAM-SHA-512":
		return auth.AsSha512Mechanism(), nil
	}
	return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
}

func newCredentials(set *properties.Set) (c credentials, err error) {
	c = credentials{set: set, jaas: set.Take("sasl.jaas.config")}
	if c.jaas.Word() == "" {
		return c, nil
	}
	if c.login, err = properties.ParseJAAS(c.jaas.Value); err != nil {
		return c, c.jaas.Errorf("cannot be read: %w", err)
	}
	if modules := []string{"PlainLoginModule", "ScramLoginModule", "OAuthBearerLoginModule"}; !slices.Contains(modules, c.login.Module) {
		return c, c.jaas.Errorf("names a login module that is not supported; use one of %s", strings.Join(modules, ", "))
	}
	return c, nil
}
