package sdk

import (
	"slices"

	"davit.dev/davit/sdk/abi"
)

// App is the app that a call serves.
type App = abi.App

// What [Call.Operation] returns.
const (
	OperationInstall  = abi.OperationInstall // a deploy of an app that has none behind it
	OperationUpgrade  = abi.OperationUpgrade
	OperationRollback = abi.OperationRollback
	OperationDelete   = abi.OperationDelete
	OperationTest     = abi.OperationTest
	OperationDrift    = abi.OperationDrift
	OperationRender   = abi.OperationRender
)

// App returns the app's name, the namespace of its record, and the version being deployed.
func (c *Call) App() App {
	return App{
		Name:      c.request.get("app", "name").value(),
		Namespace: c.request.get("app", "namespace").value(),
		Version:   c.request.get("app", "version").value(),
	}
}

// Operation returns what the user is doing: one of the Operation constants.
func (c *Call) Operation() string { return c.request.get("operation").value() }

// Partial reports whether the command covers only a part of the app, as with --patch or a
// filter. An object that a hook is not given may then exist all the same.
func (c *Call) Partial() bool { return c.request.At("partial").Bool() }

// Namespace returns where manifests without a namespace will go.
func (c *Call) Namespace() string { return c.request.get("namespace").value() }

// PlanDigest returns, in a gate, the digest that davit prints with the plan, so that an approval can name that very plan.
func (c *Call) PlanDigest() string { return c.request.get("planDigest").value() }

// Granted reports whether the user gave a grant, for a plugin that can also do without it.
func (c *Call) Granted(grant Grant) bool {
	return slices.ContainsFunc(c.request.At("grants").Items(), func(f Field) bool { return f.String() == string(grant) })
}
