package cli

import (
	"strings"
	"testing"
	"time"
)

func TestAgeText(t *testing.T) {
	now := time.Date(2025, 1, 31, 12, 0, 0, 0, time.UTC)
	for age, want := range map[time.Duration]string{
		-time.Hour: "0s", 59 * time.Second: "59s", time.Minute: "1m", 119 * time.Minute: "1h", 23 * time.Hour: "23h", 400 * 24 * time.Hour: "400d",
	} {
		if got := ageText(now.Add(-age), now); got != want {
			t.Errorf("%s: got %q, want %q", age, got, want)
		}
	}
	if got := ageText(time.Time{}, now); got != "" {
		t.Errorf("no time: got %q", got)
	}
}

func TestManyNamespacesTakeSeveralLines(t *testing.T) {
	long := strings.Repeat("n", 30)
	if got, want := namespacesText([]string{"(cluster)", long, long, "z"}), "(cluster),"+long+",\n"+long+",z"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
