// Command which prints the path of a development tool, and installs it first if
// it is missing.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"davit.dev/davit/internal/dev/tools"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "which:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("name one program, such as kubectl")
	}
	tool, known := tools.Named(args[0])
	if !known {
		return fmt.Errorf("%s is not one of this project's tools", args[0])
	}
	dir, err := tool.Find(context.Background(), os.Stderr)
	if err != nil {
		return err
	}
	fmt.Println(filepath.Join(dir, tools.Executable(args[0])))
	return nil
}
