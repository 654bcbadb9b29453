findings:
- "error: Pod/web: image nginx:latest can change without a deploy; name a version or a digest"
- "error: Pod/web: image registry.example.com:5000/web can change without a deploy; name a version or a digest"
