package cli

import "davit.dev/davit/pipeline"

// arrangeAsTree puts each resource, one level deeper, after its parent. Siblings
// keep their order.
func arrangeAsTree(resources []resource) []resource {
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

const noParent = -1

// parentsOf finds each resource's owner or, for one that inherited its labels, as
// Endpoints do, the deployed object that it has them from.
func parentsOf(resources []resource) []int {
	const association = "kapp.k14s.io/association"
	byUID, byAssociation := map[any]int{}, map[string]int{}
	for i, r := range resources {
		byUID[r.Text("metadata", "uid")] = i
		if value, ok := r.Label(association); ok && r.owner == "kapp" {
			byAssociation[value] = i
		}
	}
	parents := make([]int, len(resources))
	for i, r := range resources {
		parents[i] = noParent
		value, _ := r.Label(association)
		if parent, ok := byAssociation[value]; ok && r.owner != "kapp" {
			parents[i] = parent
		}
		for _, reference := range r.List("metadata", "ownerReferences") {
			uid, _ := pipeline.Path{"uid"}.Get(reference)
			if parent, ok := byUID[uid]; ok {
				parents[i] = parent
				break
			}
		}
	}
	return parents
}
