//go:build !windows

package report

import "os"

func enableANSI(*os.File) bool { return true }
