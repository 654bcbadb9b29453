package diff

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"davit.dev/davit/pipeline"
)

var quotaFigures = regexp.MustCompile(`requested: (\S+), used: (\S+), limited: (\S+)`)

// fitsWithout reports whether a create that exceeded a quota would fit once old is gone.
func fitsWithout(old *pipeline.Object, refusal error) bool {
	figures := quotaFigures.FindStringSubmatch(statusOf(refusal).Message)
	if !isQuota(refusal) || figures == nil {
		return false
	}
	used, limited := amounts(figures[2]), amounts(figures[3])
	for name, total := range amounts(figures[1]) {
		total.Add(used[name])
		total.Sub(usage(old, name))
		if total.Cmp(limited[name]) > 0 {
			return false
		}
	}
	return true
}

// amounts reads "pods=1,requests.cpu=500m".
func amounts(list string) map[string]resource.Quantity {
	all := map[string]resource.Quantity{}
	for entry := range strings.SplitSeq(list, ",") {
		name, amount, _ := strings.Cut(entry, "=")
		all[name] = quantity(amount)
	}
	return all
}

// quantity is zero for what is absent.
func quantity(value any) resource.Quantity {
	parsed, _ := resource.ParseQuantity(fmt.Sprint(value))
	return parsed
}

// usage returns how much of a quota's resource a live object takes.
func usage(obj *pipeline.Object, name string) resource.Quantity {
	if class, rest, ok := strings.Cut(name, ".storageclass.storage.k8s.io/"); ok {
		if class != obj.Text("spec", "storageClassName") {
			return resource.Quantity{}
		}
		name = rest
	}
	count := 1
	switch {
	case name == "requests.storage":
		return quantity(obj.Text("spec", "resources", "requests", "storage"))
	case name == "services.loadbalancers" && obj.Text("spec", "type") != "LoadBalancer":
		count = 0
	case name == "services.nodeports":
		count = 0
		for i := range obj.List("spec", "ports") {
			if _, ok := obj.Int("spec", "ports", i, "nodePort"); ok {
				count++
			}
		}
	case obj.ID().Is("", "Pod") && name != "count/pods":
		return podUsage(obj, name)
	}
	return quantity(count)
}

// podUsage leaves out init containers and overhead, which can only refuse too much.
func podUsage(pod *pipeline.Object, name string) (total resource.Quantity) {
	if phase := pod.Text("status", "phase"); phase == "Succeeded" || phase == "Failed" {
		return total
	}
	if name == "pods" {
		return quantity(1)
	}
	side := "limits"
	name, isLimit := strings.CutPrefix(name, "limits.")
	if !isLimit {
		side, name = "requests", strings.TrimPrefix(name, "requests.")
	}
	for i := range pod.List("spec", "containers") {
		total.Add(quantity(pod.Text("spec", "containers", i, "resources", side, name)))
	}
	return total
}
