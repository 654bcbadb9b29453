package e2e_test

import (
	"testing"

	"davit.dev/davit/cmd/internal/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }
