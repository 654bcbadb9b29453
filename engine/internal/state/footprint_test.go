package state

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/engine/internal/state/record"
)

func TestBlindSpots(t *testing.T) {
	secrets, services := schema.GroupKind{Kind: "Secret"}, schema.GroupKind{Kind: "Service"}
	// The app has Secrets in a and b, and Services in a.
	byDavit := record.New("a", "shop", false)
	byDavit.Spec.LastChange.StartedAt = time.Unix(1, 0)
	deployed := NewFootprint()
	for _, at := range []place{{secrets, "a"}, {secrets, "b"}, {services, "a"}} {
		deployed.places[at], deployed.Kinds[at.kind], deployed.Namespaces[at.namespace] = true, true, true
	}
	var note record.Deploy
	deployed.Store(byDavit, &note)
	byDavit.SetDeploy(note)
	byKapp := byDavit.Clone()
	byKapp.Spec.LastChange.StartedAt = time.Unix(2, 0)
	afterKappsFailedDelete := byKapp.Clone()
	afterKappsFailedDelete.Spec.LastChange.Namespaces = nil

	for name, c := range map[string]struct {
		record *record.Record
		gaps   []Gap
		want   []string
	}{
		"a kind that the app does not use": {byKapp, []Gap{{Kind: schema.GroupKind{Kind: "Pod"}, Namespace: "a"}}, nil},
		"a namespace that it does not use": {byKapp, []Gap{{Kind: secrets, Namespace: "c"}}, nil},
		"a pair that it does not use":      {byDavit, []Gap{{Kind: services, Namespace: "b"}}, nil},
		"a pair that it uses":              {byDavit, []Gap{{Kind: secrets, Namespace: "b"}}, []string{"Secret b true"}},
		"a pair that kapp may have used":   {byKapp, []Gap{{Kind: services, Namespace: "b"}}, []string{"Service b false"}},
		"a whole namespace of kapp's": {
			byKapp, []Gap{{Kind: secrets, Namespace: "b"}, {Kind: services, Namespace: "b"}}, []string{"Secret b true", "Service b true"},
		},
		"a whole kind of kapp's": {
			byKapp, []Gap{{Kind: secrets, Namespace: "a"}, {Kind: secrets, Namespace: "b"}}, []string{"Secret a true", "Secret b true"},
		},
		"a kind whose namespaces kapp erased": {afterKappsFailedDelete, []Gap{{Kind: secrets}}, []string{"Secret  true"}},
	} {
		t.Run(name, func(t *testing.T) {
			recorded := RecordedFootprint(c.record)
			var got []string
			for _, spot := range recorded.BlindSpots(c.gaps) {
				got = append(got, fmt.Sprint(spot.Kind, " ", spot.Namespace, " ", spot.Certain))
				if !recorded.HiddenBy(c.gaps).Kinds[spot.Kind] {
					t.Errorf("%s would leave the record", spot.Kind)
				}
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
