package helm

import (
	"bytes"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
)

// certificate is the JSON of what the certificate functions return.
type certificate struct{ Cert, Key string }

func certificateOf(result json.RawMessage) (c certificate) {
	_ = json.Unmarshal(result, &c) // most results are no certificate
	return c
}

// parseCertificate returns nil if text has none.
func parseCertificate(text string) *x509.Certificate {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil
	}
	c, _ := x509.ParseCertificate(block.Bytes)
	return c
}

func isExpiring(c *x509.Certificate, now time.Time) bool {
	return c.NotAfter.Sub(now) < c.NotAfter.Sub(c.NotBefore)/3
}

// lost stands for the half of a certificate that a Helm release does not show. Most charts print no authority's key.
const lost = "lost-in-the-Helm-release"

var errLost = errors.New("it prints a key or certificate that the Helm release did not keep")

func printsLost(texts map[string]string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(texts)), func(text string) bool {
		return strings.Contains(text, lost) || strings.Contains(text, encode(lost))
	})
}

// dropLost forgets the certificates that lack a half, and reports whether there was one.
func (g *generator) dropLost() bool {
	before := len(g.Values)
	maps.DeleteFunc(g.Values, func(_ string, result json.RawMessage) bool { return bytes.Contains(result, []byte(lost)) })
	return len(g.Values) < before
}
