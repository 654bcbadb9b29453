config:
  name: logs
  image: fluent-bit:4.0
  args: [--quiet]
  env: {PORT: "2020", LEVEL: info}
