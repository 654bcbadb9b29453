package helm

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"github.com/Masterminds/sprig/v3"
)

func TestReadTexts(t *testing.T) {
	const one, two = "FRESH-1", "FRESH-2"
	for name, c := range map[string]struct {
		field, old string
		want       found
	}{
		"the whole field":      {one, "older-1", found{one: "older-1"}},
		"in base64":            {"key: " + encode(one), "key: " + encode("older-1"), found{one: "older-1"}},
		"side by side":         {one + two, "older-1older-2", found{one: "older-1", two: "older-2"}},
		"in an edited file":    {"port = 2\npw = " + one + "\n", "pw = older-1\nport = 1\n", found{one: "older-1"}},
		"in an edited line":    {"db://app:" + one + "@db:2", "db://app:older-1@db:1", found{one: "older-1"}},
		"in lines alike":       {"new\npw = " + one + "\npw = " + two, "pw = older-1\npw = older-2", found{one: "older-1", two: "older-2"}},
		"another length":       {one, "a longer one", found{}},
		"a line that is added": {"pw = " + one + "\npw = " + two, "pw = older-1", found{}},
		"in binary data":       {"\xff" + one, "\xffolder-1", found{}},
	} {
		t.Run(name, func(t *testing.T) {
			got := found{}
			if got.readTexts(c.field, c.old, []string{one, two}); !maps.Equal(got, c.want) {
				t.Errorf("found %v, want %v", got, c.want)
			}
		})
	}
}

func TestReadQuoted(t *testing.T) {
	const fresh, old = `a"b<c d`, `\e&f\g"`
	config := func(password string, port int) string {
		text, _ := json.Marshal(map[string]any{"host": "db", "password": password, "port": port})
		return string(text)
	}
	got := found{}
	if got.readQuoted(config(fresh, 2), config(old, 1), []string{fresh}); !maps.Equal(got, found{fresh: old}) {
		t.Errorf("found %v", got)
	}
}

func TestReadPEM(t *testing.T) {
	generate := sprig.TxtFuncMap()["genPrivateKey"].(func(string) string)
	fresh, old := generate("ecdsa"), generate("ecdsa")
	for name, written := range map[string]func(string) string{
		"plain":     func(key string) string { return key },
		"trimmed":   strings.TrimSpace,
		"indented":  func(key string) string { return "key: |\n  " + strings.ReplaceAll(key, "\n", "\n  ") },
		"in base64": func(key string) string { return "key: " + encode(key) + "\n" },
		"in JSON": func(key string) string {
			text, _ := json.Marshal(map[string]string{"key": key})
			return string(text)
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := found{}
			if got.readPEM(written(fresh), written(old)); !maps.Equal(got, found{fresh: old}) {
				t.Errorf("found %v", got)
			}
		})
	}
	got := found{}
	if got.readPEM(fresh, generate("ed25519")); len(got) > 0 {
		t.Error("a key of another type was found")
	}
}
