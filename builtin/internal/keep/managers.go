package keep

import (
	"path"
	"slices"

	"davit.dev/davit/builtin/internal/config"
	"davit.dev/davit/builtin/internal/owners"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// role is what a field manager is to an object.
type role int

const (
	operator role = iota // its fields are kept
	deployer             // its fields came from a manifest, so they go when they leave that
	byHand               // its fields are drift
)

// A manager's name is that of its program, so these are globs.
var (
	deployers = []string{
		marks.FieldManager, "helm", "helm.exe", "kubectl", "kubectl-client-side-apply", "kubectl-create", "kubectl-last-applied", "before-first-apply",
		"argocd-controller", "argocd-application-controller", "kustomize-controller", "helm-controller", "velero*",
		"timoni", "kluctl", "tanka", "werf*", "nelm", "fleetagent", "[Tt]erraform*", "HashiCorp", "pulumi*",
	}
	handEditors = []string{"kubectl-*", "kubectl.exe", "oc", "k9s", "dashboard*", "*-dashboard", "curl", "Mozilla", "[Ll]ens", "node-fetch", "headlamp*"}
	// kubernetes has the control plane, also where a distribution bundles it into one program.
	kubernetes = []string{"*cloud-controller-manager", "kube-controller-manager", "kube-scheduler", "kube-apiserver", "kubelet", "k3s", "kubelite"}
	// toolGroups has the API group on which a deployer is the operator.
	toolGroups = map[string]string{
		"argocd-controller": "argoproj.io", "argocd-application-controller": "argoproj.io", "kustomize-controller": "kustomize.toolkit.fluxcd.io",
		"helm-controller": "helm.toolkit.fluxcd.io", "velero": "velero.io", "velero-server": "velero.io",
	}
)

func isAmong(manager string, globs []string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matches, _ := path.Match(glob, manager)
		return matches || glob == manager
	})
}

func roleOf(owner owners.Owner, id pipeline.ID) role {
	switch group, isTool := toolGroups[owner.Manager]; {
	case owner.Subresource != "", isTool && group == id.Group:
		return operator
	case isAmong(owner.Manager, deployers):
		return deployer
	// The gathered rules of a role stay by a default rule, for as long as it has its aggregationRule.
	case isAmong(owner.Manager, handEditors), owner.Manager == "clusterrole-aggregation-controller":
		return byHand
	}
	return operator
}

// table decides whose fields one stage keeps.
type table struct {
	rules []config.FieldManagerRule
	// rule is the index of the stage's own rule, or -1 for the stage that needs none.
	rule          int
	revertForeign bool
}

// ruleFor returns the index of the last rule that names a manager of obj, or -1.
func (t table) ruleFor(manager string, obj *pipeline.Object) int {
	for i, rule := range slices.Backward(t.rules) {
		if isAmong(manager, rule.Managers) && rule.Matches(obj) {
			return i
		}
	}
	return -1
}

// keeps reports whether the stage keeps what a manager owns.
func (t table) keeps(owner owners.Owner, obj *pipeline.Object) bool {
	if rule := t.ruleFor(owner.Manager, obj); rule >= 0 || t.rule >= 0 {
		return rule == t.rule
	}
	return roleOf(owner, obj.ID()) == operator && (!t.revertForeign || isAmong(owner.Manager, kubernetes))
}

// keepsUnowned reports whether the stage keeps what admission or the server added to an object.
func (t table) keepsUnowned(live *pipeline.Object, root owners.Set) bool {
	if t.rule >= 0 {
		return false
	}
	if live.ID().Is("", "Pod") { // Most of its spec cannot change, so an update must repeat that.
		return true
	}
	// What was written through an API version with other fields only looks unowned.
	disguised := func(o owners.Owner) bool {
		return o.APIVersion != live.APIVersion() && roleOf(o, live.ID()) != operator && o.Misses(live.Tree())
	}
	rule := t.ruleFor("", live)
	return len(root) > 0 && !t.revertForeign && (rule < 0 || t.rules[rule].Action != config.Revert) && !slices.ContainsFunc(root, disguised)
}
