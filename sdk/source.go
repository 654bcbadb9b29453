//go:build !wasip1

package sdk

import (
	"embed"
	"io/fs"
)

//go:embed call.go config.go field.go lookup.go node.go object.go parse.go plugin.go request.go scan.go serve.go workload.go
//go:embed abi/abi.go abi/lookup.go abi/matcher.go sdktest/lookup.go sdktest/sdktest.go sdktest/wire.go
var source embed.FS

// Source returns the source files of this package and those below it, which
// "davit plugin new" copies so that a new project builds with no network.
func Source() fs.FS { return source }
