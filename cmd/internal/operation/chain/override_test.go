package chain

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"davit.dev/davit/internal/cache"
)

func TestALaterFilesPinHoldsForAStepThatGoesByItsModulesName(t *testing.T) {
	t.Setenv("DAVIT_CACHE_DIR", t.TempDir())
	script := []byte("def check(call, change): pass\n")
	base := write(t, "format: 1\nplugins: [{ref: house.star}]\n")
	if err := os.WriteFile(filepath.Join(filepath.Dir(base), "house.star"), script, 0o600); err != nil {
		t.Fatal(err)
	}
	for keys, want := range map[string]string{
		"digest: " + cache.Digest(script):                   "<nil>",
		"digest: " + cache.Digest(nil):                      "is pinned",
		"digest: " + cache.Digest(nil) + ", enabled: false": "<nil>",
		"verify: {key: cosign.pub}":                         `"verify" is for a plugin in a registry`,
	} {
		later := write(t, "format: 1\nplugins: [{name: house, "+keys+"}]\n")
		chain, err := Request{Files: []string{base, later}}.Load(t.Context(), nil, 0)
		chain.Close()
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", keys, err, want)
		}
	}
}
