// Command dotenv is a plugin that deploys each .env file under -f as a Secret.
package main

import (
	"path"
	"strings"

	"davit.dev/davit/sdk"
)

func main() { plugin().Main() }

func plugin() *sdk.Plugin {
	p := &sdk.Plugin{Name: "dotenv", Version: "1.0.0", Summary: "Makes a Secret of each NAME.env"}
	p.Parse(sdk.Files("*.env"), func(c *sdk.Call, files []sdk.File) error {
		for _, file := range files {
			secret := sdk.NewObject("v1", "Secret", strings.TrimSuffix(path.Base(file.Path), ".env"))
			for i, line := range strings.Split(file.Text, "\n") {
				switch key, value, ok := strings.Cut(strings.TrimSpace(line), "="); {
				case key == "" || strings.HasPrefix(key, "#"):
				case !ok:
					c.Refuse(file.Line(i+1), "expected KEY=VALUE")
				default:
					secret.At("stringData", key).Set(value)
				}
			}
			c.AddFrom(file.Line(1), secret)
		}
		return nil
	})
	return p
}
