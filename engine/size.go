package engine

import (
	"fmt"

	"davit.dev/davit/pipeline"
)

// maxStored is etcd's default limit. A dry-run never reaches etcd, so it passes anything up to the 3 MiB of a request.
const maxStored = 1536 << 10

// checkSizes warns of objects that the cluster will probably not store, and
// refuses to delete an object for such a one. It cannot be sure: the limit is a setting.
func (p *Plan) checkSizes() {
	for _, change := range p.Changes {
		// The dry-run holds these two kinds to 1 MiB, and they are stored without base64.
		if !sends(change) || change.Op == pipeline.Delete || change.ID.Is("", "ConfigMap") || change.ID.Is("", "Secret") {
			continue
		}
		size := jsonSize(change.Desired.Tree())
		if size <= maxStored || change.Live != nil && jsonSize(withoutManagedFields(change.Live).Tree()) > maxStored {
			continue
		}
		severity, message := pipeline.Warning, fmt.Sprintf("it takes about %d KiB, and most clusters store no object over %d", size>>10, maxStored>>10)
		if replaces(change) {
			severity, message = pipeline.Error, message+", so a replace could lose it: make it smaller, or delete the old one yourself"
		}
		p.env.Report(change.Desired.Finding(severity, nil, message))
	}
}

// jsonSize is a lower bound on the length of a tree's JSON.
func jsonSize(node any) int {
	size := 1
	switch node := node.(type) {
	case string:
		size = len(node) + len(`""`)
	case []any:
		for _, item := range node {
			size += jsonSize(item) + len(`,`)
		}
	case map[string]any:
		for key, value := range node {
			size += len(key) + jsonSize(value) + len(`"":,`)
		}
	}
	return size
}
