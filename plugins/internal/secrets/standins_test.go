package secrets

import "testing"

func TestAnOutlineKeepsOnlyPlaceholders(t *testing.T) {
	for value, want := range map[string]string{
		"hunter2":                           "Q",
		"p$a{s}s%w0%<r>d@ab@$word":          "Q",
		"$2a$10$N9qo8uLOickgx2ZMRZoMye":     "Q",
		"\xff\x00${A}":                      "Q${A}",
		"${PASSWORD}":                       "${PASSWORD}",
		"${PASSWORD:-hunter2}":              "${PASSWORD:-Q}",
		"a$(ONE)b{{ .Two }}c":               "Q$(ONE)Q{{ .Two }}Q",
		"__ONE__ <TWO> %THREE% @FOUR@":      "__ONE__Q<TWO>Q%THREE%Q@FOUR@",
		"postgres://u:hunter2@db.staging/x": "Q",
		"u:hunter2@$DB_HOST":                "Q",
	} {
		if got := outline(value, "Q"); got != want {
			t.Errorf("%q: got %q, want %q", value, got, want)
		}
	}
}
