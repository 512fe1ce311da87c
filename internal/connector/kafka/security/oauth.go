package security

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/streamsql/streamsql/internal/connector/kafka/properties"
)

// A TokenError says why the OAuth server gave no token.
type TokenError struct {
	Refused bool // to ask again will not help
	cause   string
}

func (e *TokenError) Error() string { return e.cause }

// tokens gets tokens by the client credentials grant, and keeps each until it expires.
type tokens struct {
	grant      clientcredentials.Config
	client     *http.Client
	extensions map[string]string

	mu   sync.Mutex
	last *oauth2.Token
}

func newOAuth(c credentials, mechanism properties.Property) (sasl.Mechanism, error) {
	const prefix = "sasl.oauthbearer."
	if _, err := c.set.Take(prefix+"method").Choice("", "oidc"); err != nil {
		return nil, err
	}
	if p := c.set.Take("sasl.login.callback.handler.class"); p.IsSet() && !strings.HasSuffix(p.Word(), ".oauthbearerlogincallbackhandler") {
		return nil, p.Errorf("names Java code, which cannot be run; only the client credentials of OAuthBearerLoginCallbackHandler are supported")
	}
	endpoint := c.set.Take(prefix + "token.endpoint.url")
	t := &tokens{extensions: make(map[string]string), grant: clientcredentials.Config{
		TokenURL:     strings.TrimSpace(endpoint.Value),
		ClientID:     c.take("clientId", prefix+"client.id", prefix+"client.credentials.client.id"),
		ClientSecret: c.take("clientSecret", prefix+"client.secret", prefix+"client.credentials.client.secret"),
		Scopes:       strings.Fields(c.take("scope", prefix+"scope")),
	}}
	if !endpoint.IsSet() || t.grant.ClientID == "" || t.grant.ClientSecret == "" {
		return nil, mechanism.Errorf("needs %stoken.endpoint.url, with %[1]sclient.id and %[1]sclient.secret, or with clientId and clientSecret in sasl.jaas.config", prefix)
	}
	if u, err := url.Parse(t.grant.TokenURL); err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" {
		return nil, endpoint.Errorf("must be an https or http address")
	}
	if err := t.readExtensions(c); err != nil {
		return nil, err
	}
	config, err := endpointTLS(c)
	if err != nil {
		return nil, err
	}
	t.client = &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true}}
	return oauth.Oauth(t.auth), nil
}

func (t *tokens) readExtensions(c credentials) error {
	for option, value := range c.login.Options {
		if name, ok := strings.CutPrefix(option, "extension_"); ok {
			t.extensions[name] = value
		}
	}
	if p := c.set.Take("sasl.oauthbearer.extensions"); p.Word() != "" {
		for pair := range strings.SplitSeq(p.Value, ",") {
			name, value, ok := strings.Cut(strings.TrimSpace(pair), "=")
			if !ok {
				return p.Errorf("must be name=value pairs, separated by commas")
			}
			t.extensions[name] = value
		}
	}
	return nil
}

// endpointTLS returns the TLS of the token endpoint. Java sets it among the login module's options.
func endpointTLS(c credentials) (*tls.Config, error) {
	var set properties.Set
	for option, value := range c.login.Options {
		set.Add(option, value, c.jaas.Origin)
	}
	config, err := newTLS(&set)
	if p := c.set.Take("https.ca.location", "https.ca.pem"); err == nil && p.Word() != "" && p.Word() != "probe" {
		config.RootCAs, err = authorities(p, "")
	}
	return config, err
}

func (t *tokens) auth(ctx context.Context) (oauth.Auth, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.last.Valid() || t.last.Expiry.IsZero() {
		token, err := t.grant.Token(context.WithValue(ctx, oauth2.HTTPClient, t.client))
		if err != nil {
			return oauth.Auth{}, tokenError(err)
		}
		t.last = token
	}
	return oauth.Auth{Token: t.last.AccessToken, Extensions: t.extensions}, nil
}

// tokenError leaves out the answer's body and the address, which may hold secrets.
func tokenError(err error) *TokenError {
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := answer.Response.StatusCode
		cause := fmt.Sprintf("the OAuth token endpoint answered %d %s", status, http.StatusText(status))
		if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
			return &TokenError{cause: cause}
		}
		return &TokenError{Refused: true, cause: cause + "; check the client's id, secret and scope, and sasl.oauthbearer.token.endpoint.url"}
	}
	if wrong, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &TokenError{Refused: true, cause: fmt.Sprintf("the OAuth token endpoint is not trusted (%v); name its authority in https.ca.location", wrong.Err)}
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return &TokenError{cause: fmt.Sprintf("the OAuth token endpoint cannot be reached: %v", failed.Err)}
	}
	return &TokenError{Refused: true, cause: "the OAuth token endpoint's answer has no access token; check sasl.oauthbearer.token.endpoint.url"}
}
