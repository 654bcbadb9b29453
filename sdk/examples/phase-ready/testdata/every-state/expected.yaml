ready:
- "Database/broken is failed: phase Failed: no such storage class"
- "Database/new is waiting: its operator has not seen it yet"
- Database/running is ready
- "Database/stale is waiting: its operator has not seen it yet"
- "Database/starting is waiting: phase Provisioning, not yet Running"
