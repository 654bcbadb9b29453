package cli

import (
	"cmp"
	"slices"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
)

// arrangeAsTree puts each resource, one level deeper, after its parent.
func arrangeAsTree(resources []resource) []resource {
	resources = slices.SortedStableFunc(slices.Values(resources), inKappsTreeOrder)
	children := map[int][]int{}
	parents := parentsOf(resources)
	for i, parent := range parents {
		children[parent] = append(children[parent], i)
	}
	var tree []resource
	placed := make([]bool, len(resources))
	var place func(i, depth int)
	place = func(i, depth int) {
		if placed[i] {
			return
		}
		placed[i] = true
		node := resources[i]
		node.depth = depth
		tree = append(tree, node)
		for _, child := range children[i] {
			place(child, depth+1)
		}
	}
	for _, root := range children[noParent] {
		place(root, 0)
	}
	for i := range resources { // objects that own each other have no root
		place(i, 0)
	}
	return tree
}

// inKappsTreeOrder sorts by association label, with the objects that have none
// last, then the deployed before the others, and then by ID.
func inKappsTreeOrder(a, b resource) int {
	place := func(r resource) []string {
		association, _ := r.Label(marks.Association)
		id, inherited := r.ID(), "0"
		if association != "" && r.owner != "kapp" {
			inherited = "1"
		}
		return []string{cmp.Or(association, "~"), inherited, id.Namespace, id.Group, id.Kind, id.Name}
	}
	return slices.Compare(place(a), place(b))
}

const noParent = -1

// parentsOf finds each resource's owner or, for one that inherited its labels, as
// Endpoints do, the deployed object that it has them from.
func parentsOf(resources []resource) []int {
	byUID, byAssociation := map[string]int{}, map[string]int{}
	for i, r := range resources {
		byUID[marks.UID(r.Object)] = i
		if value, ok := r.Label(marks.Association); ok && r.owner == "kapp" {
			byAssociation[value] = i
		}
	}
	parents := make([]int, len(resources))
	for i, r := range resources {
		parents[i] = noParent
		value, _ := r.Label(marks.Association)
		if parent, ok := byAssociation[value]; ok && r.owner != "kapp" {
			parents[i] = parent
		}
		for _, owner := range kinds.Owners(r.Object) {
			if parent, ok := byUID[owner.UID]; ok {
				parents[i] = parent
				break
			}
		}
	}
	return parents
}
