findings:
- "error: PersistentVolumeClaim/orders: this would delete its data; if that is meant, first deploy it with the annotation guard.example.com/disposable"
