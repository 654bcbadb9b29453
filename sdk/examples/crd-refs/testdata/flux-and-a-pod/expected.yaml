refs:
- GitRepository/flux/shop names Secret/network/proxy at spec.proxySecretRef.name
- GitRepository/flux/shop names Secret/flux/deploy-key at spec.secretRef.name
- Database/shop/orders names ConfigMap/shop/schema at spec.scripts[0].configMapKeyRef.name
- Database/shop/orders names Secret/shop/orders-tls at spec.tlsSecretName
