// Command davit deploys plain Kubernetes manifests as one named app.
package main

import (
	"os"

	"davit.dev/davit/cmd/internal/cli"
)

func main() { os.Exit(cli.Main()) }
