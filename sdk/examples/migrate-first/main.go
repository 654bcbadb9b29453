// Command migrate-first is an order hook: a namespace's workloads wait for its migration Jobs.
package main

import "davit.dev/davit/sdk"

func main() { plugin().Main() }

func plugin() *sdk.Plugin {
	p := &sdk.Plugin{Name: "migrate-first", Version: "1.0.0", Summary: "Finishes migration Jobs before workloads roll"}
	p.Unchanged = true // a migration that failed last time is unchanged now, and must still hold the rest
	migrations := sdk.Matcher{Group: "batch", Kind: "Job", Labels: map[string]string{"app.kubernetes.io/component": "migration"}}
	p.Order(append(sdk.Kinds("apps", "Deployment", "DaemonSet"), migrations), func(_ *sdk.Call, changes []sdk.Change) ([]sdk.Edge, error) {
		var edges []sdk.Edge
		for _, job := range changes {
			if job.Object.Kind() != "Job" {
				continue
			}
			for _, workload := range changes {
				if workload.Op != sdk.Keep && workload.Object.Group() == "apps" && workload.Object.Namespace() == job.Object.Namespace() {
					edges = append(edges, sdk.Edge{First: job, Then: workload})
				}
			}
		}
		return edges, nil
	})
	return p
}
