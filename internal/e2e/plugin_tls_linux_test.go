package e2e_test

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"davit.dev/davit/internal/e2e"
)

// pluginCertificate writes a self-signed certificate for 127.0.0.1, and its key.
func pluginCertificate(t *testing.T, env *e2e.Env) (certificateFile, keyFile string) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	template.Subject.CommonName = "registry"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if err := cmp.Or(err, keyErr); err != nil {
		t.Fatal(err)
	}
	return env.File("registry.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))),
		env.File("registry.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

// Only on Linux can a variable add to the certificates that a program trusts.
func TestPluginRegistryOverTLS(t *testing.T) {
	t.Parallel()
	env := e2e.Offline(t)
	certificate, key := pluginCertificate(t, env)
	address, _ := pluginRegistry(t, env, fmt.Sprintf("  tls: {certificate: %s, key: %s}\n", certificate, key))
	ref, module := "oci://"+address+"/mirror:1", e2e.Plugin(t, "sdk/examples/mirror")
	trusting := func(args ...string) e2e.Result { return env.Command(args...).Env("SSL_CERT_FILE=" + certificate).Run() }

	env.Run("plugin", "push", module, ref).Exit(1).Says("unknown authority", "SSL_CERT_FILE")
	trusting("plugin", "push", module, ref).OK()
	env.Command("plugin", "pull", ref).Env("SSL_CERT_FILE="+certificate, "DAVIT_CACHE_DIR=customer").Run().OK().Says("pulling")
	trusting("plugin", "pull", strings.Replace(ref, "127.0.0.1", "localhost", 1)).Exit(1).Says("certificate is not valid")
	// A server that is not trusted is no outage, so the cache does not stand in for it.
	env.Run("plugin", "describe", ref).Exit(1).Says("unknown authority").Omits("using the cached")
}
