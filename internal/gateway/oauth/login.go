package oauth

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

// CallbackPath is where casework takes a browser back, unless the configuration names another address.
const CallbackPath = "/mcp/callback"

// A visitor shows a person the authorization server's page, and returns the query with which their browser was sent
// back. That of the right trip has the same state.
type visitor func(ctx context.Context, page, state string) (url.Values, error)

// login finds the server's authorization server, registers with it if no client is configured, has a person agree, and
// keeps the grant. challenge is the WWW-Authenticate header of the server's 401, if it gave one.
func (a *Account) login(ctx context.Context, challenge, redirect string, visit visitor) error {
	endpoint := a.endpoint()
	if endpoint.Scheme != "https" && !IsLoopback(endpoint.Hostname()) {
		return errors.New("a token would cross the network in the clear; give the server an https:// url")
	}
	g := grant{Audience: a.audience()}
	setup := a.client(redirect)
	setup.Client = discoveryClient(ctx, endpoint.Hostname())
	setup.AuthorizationCodeFetcher = func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		page, err := url.Parse(args.URL)
		if err != nil {
			return nil, err
		}
		g.Resource = page.Query().Get("resource")
		back, err := visit(ctx, args.URL, page.Query().Get("state"))
		if back.Has("error") {
			err = errors.New(strings.TrimSpace("the sign-in was refused: " + back.Get("error") + " " + back.Get("error_description")))
		}
		return &auth.AuthorizationResult{Code: back.Get("code"), State: back.Get("state"), Iss: back.Get("iss")}, err
	}
	setup.NewTokenSource = func(_ context.Context, client *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
		g.ClientID, g.TokenURL, g.AuthStyle, g.Token = client.ClientID, client.Endpoint.TokenURL, client.Endpoint.AuthStyle, *token
		if client.ClientSecret == "" {
			g.AuthStyle = oauth2.AuthStyleInParams // or each renewal would first try a header, with no password in it
		} else if setup.PreregisteredClient == nil {
			g.ClientSecret = client.ClientSecret
		}
		return oauth2.StaticTokenSource(token), nil
	}
	handler, err := auth.NewAuthorizationCodeHandler(setup)
	if err != nil {
		return err
	}
	refusal := &http.Response{StatusCode: http.StatusUnauthorized, Header: http.Header{}, Body: http.NoBody}
	if challenge != "" {
		refusal.Header.Set("WWW-Authenticate", challenge)
	}
	if err := handler.Authorize(ctx, &http.Request{URL: endpoint}, refusal); err != nil {
		if g.Resource == "" && setup.PreregisteredClient == nil && ctx.Err() == nil {
			return fmt.Errorf("%w; if the server lets no client register itself, give it oauth.client_id, or a token in its headers", err)
		}
		return err
	}
	unlock, err := a.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return a.save(g)
}

// client says who casework is to the authorization server, and what it asks for.
func (a *Account) client(redirect string) *auth.AuthorizationCodeHandlerConfig {
	given := a.Config.OAuth
	setup := &auth.AuthorizationCodeHandlerConfig{RedirectURL: redirect, RequestRefreshToken: true, AcceptUnadvertisedIss: true}
	if len(given.Scopes) > 0 {
		setup.ScopeFilter = func([]string) []string { return slices.Clone(given.Scopes) }
	}
	if given.ClientID == "" {
		setup.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "casework", RedirectURIs: []string{redirect}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}}
		return setup
	}
	setup.PreregisteredClient = &oauthex.ClientCredentials{ClientID: given.ClientID}
	if given.ClientSecret != "" {
		setup.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: given.ClientSecret}
	}
	return setup
}

// sharedAddresses are those of carrier-grade NAT, which VPNs hand out too.
var sharedAddresses = netip.MustParsePrefix("100.64.0.0/10")

// discoveryClient leaves the SDK to keep discovery off private networks, unless the configured server is itself on one.
func discoveryClient(ctx context.Context, host string) *http.Client {
	client := &http.Client{Timeout: requestTime}
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // behind a proxy there may be none
	if slices.ContainsFunc(addresses, func(ip netip.Addr) bool { return ip.IsPrivate() || sharedAddresses.Contains(ip.Unmap()) }) {
		client.Transport = http.DefaultTransport
	}
	return client
}

// IsLoopback reports whether host names this machine, to this machine alone.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
