same:
- ConfigMap/shop/settings at data.same
