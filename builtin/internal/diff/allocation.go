package diff

import (
	"fmt"

	"davit.dev/davit/builtin/internal/allocated"
	"davit.dev/davit/pipeline"
)

// withoutAllocations leaves it to the server to choose in place of those that drop selects.
func withoutAllocations(service *pipeline.Object, drop func(value allocated.Value) bool) *pipeline.Object {
	for _, held := range allocated.In(service) {
		if !drop(held.Value) {
			continue
		}
		if held.Path[1] == "clusterIPs" {
			held.Path = held.Path[:2]
		}
		service = service.Without(held.Path)
	}
	return service
}

// withoutMadeUp takes out of a dry-run's reply the ports and addresses that the
// server chose. It reserves none of them, so the real write gets others.
func (u *update) withoutMadeUp(reply *pipeline.Object) *pipeline.Object {
	return withoutAllocations(reply, func(value allocated.Value) bool {
		return !allocated.Holds(u.sent, value) && !allocated.Holds(u.Live, value)
	})
}

// clashingAllocations finds the ports and addresses that two writes both ask for.
// Each passes its dry-run, which reserves nothing.
func clashingAllocations(changes []*pipeline.Change) []error {
	var clashes []error
	claimed := map[allocated.Value]pipeline.ID{}
	for _, change := range changes {
		if change.Op != pipeline.Create && change.Op != pipeline.Update || change.Strategy == pipeline.Skip {
			continue
		}
		sent := change.Desired
		if change.Replaces {
			sent = change.Replacement
		}
		for _, wanted := range allocated.In(sent) {
			if rival, taken := claimed[wanted.Value]; taken && rival != change.ID {
				clashes = append(clashes, sent.Finding(pipeline.Error, wanted.Path,
					fmt.Sprintf("%s asks for %v too, and only one Service can hold it: change one of the two", rival, wanted.Value)))
			}
			claimed[wanted.Value] = change.ID
		}
	}
	return clashes
}
