package engine

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/engine/internal/record"
)

func TestBlindSpots(t *testing.T) {
	secrets, services := schema.GroupKind{Kind: "Secret"}, schema.GroupKind{Kind: "Service"}
	// The app has Secrets in a and b, and Services in a.
	byDavit := record.New("a", "shop", false)
	byDavit.Spec.LastChange.StartedAt = time.Unix(1, 0)
	deployed := newFootprint()
	for _, at := range []place{{secrets, "a"}, {secrets, "b"}, {services, "a"}} {
		deployed.places[at], deployed.kinds[at.kind], deployed.namespaces[at.namespace] = true, true, true
	}
	var note record.Deploy
	deployed.store(byDavit, &note)
	byDavit.SetDeploy(note)
	byKapp := byDavit.Clone()
	byKapp.Spec.LastChange.StartedAt = time.Unix(2, 0)
	afterKappsFailedDelete := byKapp.Clone()
	afterKappsFailedDelete.Spec.LastChange.Namespaces = nil

	for name, c := range map[string]struct {
		record *record.Record
		gaps   []gap
		want   []string
	}{
		"a kind that the app does not use": {byKapp, []gap{{kind: schema.GroupKind{Kind: "Pod"}, namespace: "a"}}, nil},
		"a namespace that it does not use": {byKapp, []gap{{kind: secrets, namespace: "c"}}, nil},
		"a pair that it does not use":      {byDavit, []gap{{kind: services, namespace: "b"}}, nil},
		"a pair that it uses":              {byDavit, []gap{{kind: secrets, namespace: "b"}}, []string{"Secret b true"}},
		"a pair that kapp may have used":   {byKapp, []gap{{kind: services, namespace: "b"}}, []string{"Service b false"}},
		"a whole namespace of kapp's": {
			byKapp, []gap{{kind: secrets, namespace: "b"}, {kind: services, namespace: "b"}}, []string{"Secret b true", "Service b true"},
		},
		"a whole kind of kapp's": {
			byKapp, []gap{{kind: secrets, namespace: "a"}, {kind: secrets, namespace: "b"}}, []string{"Secret a true", "Secret b true"},
		},
		"a kind whose namespaces kapp erased": {afterKappsFailedDelete, []gap{{kind: secrets}}, []string{"Secret  true"}},
	} {
		t.Run(name, func(t *testing.T) {
			recorded := recordedFootprint(c.record)
			var got []string
			for _, spot := range recorded.blindSpots(c.gaps) {
				got = append(got, fmt.Sprint(spot.kind, " ", spot.namespace, " ", spot.certain))
				if !recorded.hiddenBy(c.gaps).kinds[spot.kind] {
					t.Errorf("%s would leave the record", spot.kind)
				}
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
