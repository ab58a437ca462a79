package main

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/serve"
)

// The subjects of "agentmesh serve".
const owner, otherAgent = "owner", "agent"

// tokens are their credentials. Another agent has its own, so that no model can approve.
type tokens struct{ owner, agent string }

// usableToken is long enough not to be guessed, and stays as it is in a URL and a header.
var usableToken = regexp.MustCompile(`^[\w.~-]{16,}$`)

func newTokens() (tokens, error) {
	secret := cmp.Or(strings.TrimSpace(os.Getenv("AGENTMESH_TOKEN")), rand.Text())
	if !usableToken.MatchString(secret) {
		return tokens{}, failf(exitSetup, "AGENTMESH_TOKEN needs at least 16 characters, of letters, digits and . _ ~ -")
	}
	derived := hmac.New(sha256.New, []byte(secret))
	derived.Write([]byte(otherAgent))
	return tokens{secret, hex.EncodeToString(derived.Sum(nil)[:16])}, nil
}

func (t tokens) identify(r *http.Request) (harness.Identity, error) {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	for subject, token := range map[string]string{owner: t.owner, otherAgent: t.agent} {
		if strings.EqualFold(scheme, "Bearer") && hmac.Equal([]byte(strings.TrimSpace(given)), []byte(token)) {
			return harness.Identity{Subject: subject}, nil
		}
	}
	return harness.Identity{}, errors.New("no such token")
}

func permit(id harness.Identity) serve.Permissions {
	all := id.Subject == owner
	return serve.Permissions{Oversee: all, Approve: all, Inspect: all, Fork: all, Answer: true}
}

// localOnly keeps out the pages of other sites, also one whose name leads to this machine. It
// takes any port, since a tunnel may have another.
func localOnly(server *serve.Server, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		refuse := func(why string) { server.Refuse(w, &serve.Problem{Status: http.StatusForbidden, Detail: why}) }
		name := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
		switch origin := r.Header.Get("Origin"); {
		case !slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, name):
			refuse("this server answers only as 127.0.0.1 or localhost")
		case origin != "" && !strings.EqualFold(origin, "http://"+r.Host):
			refuse("a page of another origin may not make this request")
		default:
			next.ServeHTTP(w, r)
		}
	}
}
