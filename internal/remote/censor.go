package remote

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Censor returns what hides the secrets that an address and headers may hold, and those that are
// given. Errors quote the server, which may quote those, and errors go to models, logs and the journal.
func Censor(address *url.URL, header http.Header, secrets ...string) *strings.Replacer {
	for _, values := range header {
		for _, value := range values {
			_, credentials, _ := strings.Cut(value, " ")
			secrets = append(secrets, value, credentials)
		}
	}
	if address != nil {
		password, _ := address.User.Password()
		secrets = append(secrets, password, address.User.Username(), address.RawQuery, address.Path, address.EscapedPath())
		for _, values := range address.Query() {
			secrets = append(secrets, values...)
		}
	}
	// What is shorter is no secret, and would be found in every other word.
	const shortest = 6
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= shortest {
			pairs = append(pairs, secret, "[hidden]")
		}
	}
	return strings.NewReplacer(pairs...)
}
