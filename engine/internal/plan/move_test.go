package plan

import (
	"testing"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

func TestTheHooksOfAnAppThatMoves(t *testing.T) {
	seed, erase := hook("Job/seed", "pre-install"), hook("Job/erase", "pre-delete")
	web, api, job := object("Deployment/web"), object("Deployment/api"), object("Job/job")
	claimHook := hook("PersistentVolumeClaim/ledger", "pre-install")
	stays := member{name: "old", request: deploying(blue), last: objects{blue, ledger}}
	arrives := func(choice string, manifests ...*pipeline.Object) member {
		return member{name: "new", request: Request{Objects: manifests, Selection: Selection{MovedHooks: choice}}}
	}
	goes := func(choice string, last ...*pipeline.Object) member {
		return member{name: "old", operation: "delete", last: last, request: Request{Selection: Selection{MovedHooks: choice}}}
	}
	old := func(manifests ...*pipeline.Object) (live objects) {
		for _, manifest := range manifests {
			live = append(live, of("old", manifest))
		}
		return live
	}
	const takes, leaves = "refused: it takes", "refused: it leaves"
	for name, test := range map[string]setScene{
		"a new app takes a claim": {old(ledger, blue), []member{stays, arrives("", ledger, web, seed)}, []string{"", takes}},
		"and is told to run them": {
			old(ledger, blue), []member{stays, arrives(MovedHooksRun, ledger, web, seed)}, []string{"", "create seed (pre-install), adopt ledger, create web"},
		},
		"or not to": {old(ledger, blue), []member{stays, arrives(MovedHooksSkip, ledger, web, seed)}, []string{"", "adopt ledger, create web"}},
		"or has one that an upgrade runs too": {
			old(ledger, blue), []member{stays, arrives("", ledger, web, hook("Job/seed", "pre-install,pre-upgrade"))},
			[]string{"", "create seed (pre-install), adopt ledger, create web"},
		},
		"the choice is not about an app that is new": {nil, []member{arrives(MovedHooksSkip, web, seed)}, []string{"create seed (pre-install), create web"}},
		"one of two workloads moves":                 {old(web, blue), []member{stays, arrives("", web, api, seed)}, []string{"", takes}},
		"a renamed app gains a claim and a Job": {
			old(web), []member{arrives("", web, ledger, job, seed), goes("", web, job, erase)}, []string{"adopt web, create ledger, create job", ""},
		},
		"only the claim outlives an app": {old(ledger, web), []member{arrives("", ledger), goes("", ledger, web, erase)}, []string{"adopt ledger", leaves}},
		"whose hook is to run": {
			old(ledger, web), []member{arrives("", ledger), goes(MovedHooksRun, ledger, web, erase)},
			[]string{"adopt ledger", "create erase (pre-delete), delete web"},
		},
		"the claim is a hook":                            {old(claimHook, web), []member{arrives("", api, claimHook), goes("", claimHook, web, erase)}, []string{takes, leaves}},
		"the last deploy failed to replace the workload": {old(web, api), []member{arrives("", web), goes("", api, erase)}, []string{"adopt web", leaves}},
		"an earlier run has moved it all":                {objects{of("new", web)}, []member{goes("", web, erase)}, []string{""}},
		"or moved a part and deleted the rest":           {objects{of("new", ledger)}, []member{goes("", ledger, web, erase)}, []string{leaves}},
		"it only awaited the other's workload": {
			objects{of("new", web), of("old", blue)}, []member{goes("", annotated(web, marks.Exists, ""), blue, erase)},
			[]string{"create erase (pre-delete), delete colour"},
		},
	} {
		t.Run(name, test.run)
	}
}

func TestARenameInFilteredStepsOwesNoInstall(t *testing.T) {
	web := object("Deployment/web")
	request := Request{Objects: objects{blue, web, hook("Job/seed", "pre-install")}, Selection: only("colour"), TakeOver: true}
	plans, err := planned(t, objects{of("old", blue), of("old", web)}, member{request: request})
	if err != nil {
		t.Fatal(err)
	}
	if entry := plans[0].Entry; entry.Installs || entry.Note.Installing {
		t.Errorf("the install is still due: %+v", entry.Note)
	}
}
