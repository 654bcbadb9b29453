package localcluster

import "path/filepath"

func etcdFlags(dir, clientURL, peerURL string) []string {
	return []string{
		"--data-dir=" + filepath.Join(dir, "etcd"),
		"--unsafe-no-fsync",
		"--logger=zap",
		"--listen-client-urls=" + clientURL,
		"--advertise-client-urls=" + clientURL,
		"--listen-peer-urls=" + peerURL,
		"--initial-advertise-peer-urls=" + peerURL,
		"--initial-cluster=default=" + peerURL,
	}
}

func apiServerFlags(keys credentials, etcdURL, port string, opts Options) []string {
	// Nothing would lift the taint that TaintNodesByCondition gives a new node.
	disabled := "TaintNodesByCondition"
	if !opts.Webhooks {
		disabled += ",MutatingAdmissionWebhook,ValidatingAdmissionWebhook"
	}
	return []string{
		"--etcd-servers=" + etcdURL,
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		"--secure-port=" + port,
		"--tls-cert-file=" + keys.certFile,
		"--tls-private-key-file=" + keys.keyFile,
		"--token-auth-file=" + keys.tokenFile,
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + keys.keyFile,
		"--service-account-signing-key-file=" + keys.keyFile,
		"--service-cluster-ip-range=10.96.0.0/16",
		"--endpoint-reconciler-type=none",
		"--kubelet-preferred-address-types=InternalIP",
		"--allow-privileged",
		"--disable-admission-plugins=" + disabled,
		// The server then reaches a Service through its endpoints instead of
		// its cluster IP. Pods get no IP, so it never has an address to dial.
		"--enable-aggregator-routing",
	}
}

func controllerManagerFlags(keys credentials, dir, kubeconfig string) []string {
	return []string{
		"--kubeconfig=" + kubeconfig,
		"--leader-elect=false",
		"--secure-port=0",
		"--service-account-private-key-file=" + keys.keyFile,
		"--root-ca-file=" + keys.certFile,
		"--kube-api-qps=1000",
		"--kube-api-burst=2000",
		// The default is a system folder, which it tries to create.
		"--flex-volume-plugin-dir=" + filepath.Join(dir, "volume-plugins"),
		// The stand-in kubelet sends no heartbeat, and must not be evicted for it.
		"--controllers=*,-node-lifecycle-controller",
	}
}
