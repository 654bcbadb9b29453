order:
- Deployment/shop/web waits for Job/shop/migrate
