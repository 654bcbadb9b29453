// Package readymade has the plugins behind --plugin builtin:NAME. They are ordinary SDK plugins:
// internal/wasm builds any of them as a module.
package readymade

import (
	"io"

	"davit.dev/davit/sdk"
)

const version = "1.0.0"

// All returns, by name, a function that answers one call of each plugin, for the field Builtin of a plugins.Host.
func All() map[string]func(in io.Reader, out, log io.Writer) error {
	all := map[string]func(in io.Reader, out, log io.Writer) error{}
	for _, plugin := range []func() *sdk.Plugin{images, metadata, subst, patch, checksum, generate} {
		all[plugin().Name] = func(in io.Reader, out, log io.Writer) error { return plugin().Serve(in, out, log) }
	}
	return all
}
