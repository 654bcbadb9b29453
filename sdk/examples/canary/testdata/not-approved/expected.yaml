gate:
- "Deployment/shop/web is waiting: to approve: kubectl annotate --overwrite deployment/trial example.com/approved=web:2"
