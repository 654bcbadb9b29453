error: "plugin mirror: config: missing [\"registry\"]; its keys are registry (see \"davit plugin describe\")"
