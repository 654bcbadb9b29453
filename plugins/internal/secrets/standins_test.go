package secrets

import "testing"

func TestAnOutlineKeepsOnlyPlaceholdersAndWhatThePluginWasTold(t *testing.T) {
	told := textsOf(map[string]any{"DB_HOST": "db.staging", "list": []any{"changeme", "abc", int64(5432)}})
	for value, want := range map[string]string{
		"hunter2":                           "Q",
		"p$a{s}s%w0%<r>d@ab@$word":          "Q",
		"$2a$10$N9qo8uLOickgx2ZMRZoMye":     "Q",
		"abc5432":                           "Q",
		"\xff\x00${A}":                      "Q${A}",
		"${PASSWORD}":                       "${PASSWORD}",
		"${PASSWORD:-hunter2}":              "${PASSWORD:-Q}",
		"a$(ONE)b{{ .Two }}c":               "Q$(ONE)Q{{ .Two }}Q",
		"__ONE__ <TWO> %THREE% @FOUR@":      "__ONE__Q<TWO>Q%THREE%Q@FOUR@",
		"postgres://u:hunter2@db.staging/x": "Qdb.stagingQ",
		"u:hunter2@$DB_HOST":                "Q$DB_HOST",
		"changemechangeme":                  "changemechangeme",
	} {
		if got := outline(value, "Q", told); got != want {
			t.Errorf("%q: got %q, want %q", value, got, want)
		}
	}
}
