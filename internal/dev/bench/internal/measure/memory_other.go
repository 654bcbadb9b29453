//go:build !unix

package main

import "os"

// peakMemory returns 0: this system does not report it for an ended process.
func peakMemory(*os.ProcessState) int64 { return 0 }
