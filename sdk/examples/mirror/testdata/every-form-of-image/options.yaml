config: {registry: mirror.example.com}
