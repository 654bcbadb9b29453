package sdk

import (
	"fmt"

	"davit.dev/davit/sdk/abi"
)

// Lookup names an object in the cluster.
type Lookup = abi.Lookup

// List selects objects in the cluster.
type List = abi.List

// AllNamespaces is the namespace of a [List] that covers the whole cluster.
const AllNamespaces = abi.AllNamespaces

// Lookup reads an object from the cluster, and returns nil if there is none. A missing namespace
// means [Call.Namespace]. The read must be declared in [Plugin.Lookups]. If davit refuses or
// cannot make it, the call fails.
func (c *Call) Lookup(target Lookup) (*Object, error) {
	answer, err := c.ask(abi.Reply{Lookup: &target})
	if err != nil {
		return nil, fmt.Errorf("look up %s %s: %w", target.Kind, target.Name, err)
	}
	return member(answer, "live", nil), nil
}

// List is [Call.Lookup] for all objects of a kind that match a label selector. [Plugin.Lookups]
// must declare the kind with no name.
func (c *Call) List(target List) ([]*Object, error) {
	answer, err := c.ask(abi.Reply{List: &target})
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", target.Kind, err)
	}
	var objects []*Object
	for _, item := range answer.At("items").Items() {
		objects = append(objects, &Object{root: *item.node()})
	}
	return objects, nil
}

// ask first reads the items that are still to come, since the answer follows them.
func (c *Call) ask(question abi.Reply) (*Object, error) {
	if !c.ended {
		rest, err := c.all()
		if err != nil {
			return nil, err
		}
		c.ahead = rest
	}
	c.send(question)
	if err := c.out.Flush(); err != nil {
		return nil, err
	}
	return c.readLine()
}
