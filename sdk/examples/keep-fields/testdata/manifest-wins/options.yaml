config:
  prefixes: [operator.example.com/]
  fields: [spec.storage, spec.backup.id, spec.absent]
