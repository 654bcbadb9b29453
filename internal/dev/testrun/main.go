// Command testrun is "make test". It installs the programs that the tests run,
// passes its arguments to "go test", and ends with the names of the tests that
// failed or were skipped. When CI is set, a skip is a failure.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"davit.dev/davit/internal/dev/tools"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "testrun:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	path, err := installTools()
	if err != nil {
		return err
	}
	// Cluster tests mostly wait, so more of them than cores run at once.
	test := exec.Command("go", append([]string{"test", "-json", "-timeout=45m", "-parallel=8"}, args...)...)
	test.Env = append(os.Environ(), "PATH="+path)
	test.Stderr = os.Stderr
	events, err := test.StdoutPipe()
	if err != nil {
		return err
	}
	if err := test.Start(); err != nil {
		return err
	}
	result, err := summarize(events, os.Stdout)
	err = errors.Join(err, test.Wait())
	if len(result.skipped) > 0 && os.Getenv("CI") != "" {
		return errors.New("no test may skip in CI")
	}
	return err
}

// installTools runs before the tests, so that a long installation is seen and
// does not count against their timeout. It returns a PATH that has the tools.
func installTools() (string, error) {
	if _, err := tools.ControlPlane.Find(context.Background(), os.Stderr); err != nil {
		return "", err
	}
	path := os.Getenv("PATH")
	for _, tool := range []tools.Tool{tools.Kubectl, tools.Helm, tools.Oras} {
		dir, err := tool.Find(context.Background(), os.Stderr)
		if err != nil {
			fmt.Fprintf(os.Stderr, "Going on without %s: %v\n", tool, err)
			continue
		}
		path += string(os.PathListSeparator) + dir
	}
	return path, nil
}
