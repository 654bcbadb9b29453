package localcluster

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

// credentials are made afresh for each cluster. One key serves TLS and signs
// service account tokens.
type credentials struct {
	adminToken                   string
	certPEM                      []byte
	serving                      tls.Certificate
	certFile, keyFile, tokenFile string
}

func writeCredentials(dir string) (credentials, error) {
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, []string{"localhost"})
	if err != nil {
		return credentials{}, err
	}
	keys := credentials{
		adminToken: rand.Text(),
		certPEM:    certPEM,
		certFile:   filepath.Join(dir, "serving.crt"),
		keyFile:    filepath.Join(dir, "serving.key"),
		tokenFile:  filepath.Join(dir, "tokens.csv"),
	}
	if keys.serving, err = tls.X509KeyPair(certPEM, keyPEM); err != nil {
		return credentials{}, err
	}
	return keys, errors.Join(
		os.WriteFile(keys.certFile, certPEM, 0o600),
		os.WriteFile(keys.keyFile, keyPEM, 0o600),
		os.WriteFile(keys.tokenFile, []byte(keys.adminToken+",admin,admin,system:masters\n"), 0o600),
	)
}

// WriteKubeconfig saves the server, CA and token of config as a kubeconfig
// whose one context, "local", selects namespace.
func WriteKubeconfig(path string, config *rest.Config, namespace string) error {
	const name = "local"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	}, path)
}
