// Command wasm is a ready-made plugin as a WASM module. Choose it with -ldflags "-X main.name=images".
package main

import (
	"os"

	"davit.dev/davit/builtin/readymade"
)

var name = "images"

func main() {
	if err := readymade.All()[name](os.Stdin, os.Stdout, os.Stderr); err != nil {
		os.Exit(1)
	}
}
