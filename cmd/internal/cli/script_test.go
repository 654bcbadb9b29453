package cli

import (
	"flag"
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var update = flag.Bool("update", false, "rewrite the golden files and docs/flags.md")

func TestMain(m *testing.M) {
	program := func() { os.Exit(Main()) }
	testscript.Main(m, map[string]func(){"davit": program, "kapp": program, "kubectl-davit": program})
}

// TestScripts runs the commands that need no cluster. They are given no kubeconfig.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/script", UpdateScripts: *update})
}
