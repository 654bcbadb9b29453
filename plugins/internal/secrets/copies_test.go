package secrets

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// What is hidden from people must be hidden from plugins too. The two packages
// share no code, so both lists are held to one file.
func TestCopiesAreTheSharedList(t *testing.T) {
	want, err := os.ReadFile("../../../testdata/object-copies.txt")
	if err != nil {
		t.Fatal(err)
	}
	if got := slices.Sorted(slices.Values(copies)); !slices.Equal(got, strings.Fields(string(want))) {
		t.Errorf("got %v, want:\n%s", got, want)
	}
}
