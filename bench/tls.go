package main

import (
	"crypto/x509"
	"sync"
)

var trusting sync.Once

// trust has the clients of this process accept a server's certificate, and no other.
// openrouter.Config has no field for that, and a Transport of our own would replace
// the pool that is to be measured. So it stands in for the system's roots, as a
// directive in main.go allows. Only the first call counts, which is enough:
// httptest gives all its servers the same certificate.
func trust(certificate []byte) error {
	parsed, err := x509.ParseCertificate(certificate)
	if err != nil {
		return err
	}
	trusting.Do(func() {
		roots := x509.NewCertPool()
		roots.AddCert(parsed)
		x509.SetFallbackRoots(roots)
	})
	return nil
}
