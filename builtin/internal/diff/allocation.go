package diff

import (
	"fmt"
	"slices"

	"davit.dev/davit/pipeline"
)

// allocation is a node port or cluster IP, which only one Service can hold.
type allocation struct {
	path  pipeline.Path
	value any
}

func allocations(service *pipeline.Object) []allocation {
	if service == nil || !service.ID().Is("", "Service") {
		return nil
	}
	paths := []pipeline.Path{{"spec", "healthCheckNodePort"}, {"spec", "clusterIP"}}
	for i := range service.List("spec", "clusterIPs") {
		paths = append(paths, pipeline.Path{"spec", "clusterIPs", i})
	}
	for i := range service.List("spec", "ports") {
		paths = append(paths, pipeline.Path{"spec", "ports", i, "nodePort"})
	}
	var held []allocation
	for _, path := range paths {
		if number, _ := service.Int(path...); number != 0 {
			held = append(held, allocation{path, number})
		} else if ip := service.Text(path...); ip != "" && ip != "None" {
			held = append(held, allocation{path, ip})
		}
	}
	return held
}

func holds(service *pipeline.Object, value any) bool {
	return slices.ContainsFunc(allocations(service), func(held allocation) bool { return held.value == value })
}

// withoutAllocations leaves it to the server to choose in place of those that drop selects.
func withoutAllocations(service *pipeline.Object, drop func(value any) bool) *pipeline.Object {
	for _, held := range allocations(service) {
		if !drop(held.value) {
			continue
		}
		if held.path[1] == "clusterIPs" {
			held.path = held.path[:2]
		}
		service = service.Without(held.path)
	}
	return service
}

// withoutMadeUp takes out of a dry-run's reply the ports and addresses that the
// server chose. It reserves none of them, so the real write gets others.
func (u *update) withoutMadeUp(reply *pipeline.Object) *pipeline.Object {
	return withoutAllocations(reply, func(value any) bool { return !holds(u.sent, value) && !holds(u.Live, value) })
}

// clashingAllocations finds the ports and addresses that two writes both ask for.
// Each passes its dry-run, which reserves nothing.
func clashingAllocations(changes []*pipeline.Change) []error {
	var clashes []error
	claimed := map[any]pipeline.ID{}
	for _, change := range changes {
		if change.Op != pipeline.Create && change.Op != pipeline.Update || change.Strategy == pipeline.Skip {
			continue
		}
		sent := change.Desired
		if change.Replaces {
			sent = change.Replacement
		}
		for _, wanted := range allocations(sent) {
			if rival, taken := claimed[wanted.value]; taken && rival != change.ID {
				clashes = append(clashes, sent.Finding(pipeline.Error, wanted.path,
					fmt.Sprintf("%s asks for %v too, and only one Service can hold it: change one of the two", rival, wanted.value)))
			}
			claimed[wanted.value] = change.ID
		}
	}
	return clashes
}
