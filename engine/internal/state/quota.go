package state

import (
	"context"
	"time"

	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/engine/internal/state/record"
)

// A quota on the number of Secrets or ConfigMaps counts the app's revisions and history
// too. Those yield to the app's own objects, oldest first.

// CanYield returns how many of the app's own revisions or app changes could make
// room for an object that the server has refused in that namespace.
func (s Store) CanYield(ctx context.Context, r *record.Record, namespace string, refusal error) int {
	return len(s.spare(ctx, r, namespace, refusal))
}

// Yield deletes the oldest of them, and reports whether there was one.
func (s Store) Yield(ctx context.Context, r *record.Record, namespace string, refusal error) bool {
	spare := s.spare(ctx, r, namespace, refusal)
	return len(spare) > 0 && spare[0]() == nil
}

// spare returns a delete for each thing that may go. What cannot be listed cannot yield.
func (s Store) spare(ctx context.Context, r *record.Record, namespace string, refusal error) (deletes []func() error) {
	exceeded := kube.ExceededCounts(refusal)
	if r == nil || !r.Stored() || r.Namespace != namespace || len(exceeded) != 1 {
		return nil
	}
	switch exceeded[0] {
	case "secrets":
		if revisions, err := s.Revisions(ctx, r); err == nil {
			for _, header := range revisions.Spare() {
				deletes = append(deletes, func() error { return revisions.Remove(ctx, header.Number) })
			}
		}
	case record.ConfigMaps.Plural:
		entries, _ := s.History(r).List(ctx)
		for _, entry := range entries {
			if entry.Name != r.Spec.LastChangeName {
				deletes = append(deletes, func() error {
					_, err := s.Kube.Delete(ctx, record.ConfigMaps, namespace, entry.Name, kube.Preconditions{})
					return err
				})
			}
		}
	}
	return deletes
}

// quotaLag is how long a quota's controller may take to notice a delete.
const quotaLag = 5 * time.Second

// WithRoom runs a create, and again after Yield for as long as a quota refuses it.
func (s Store) WithRoom(ctx context.Context, r *record.Record, namespace string, create func() error) error {
	err := create()
	for s.Yield(ctx, r, namespace, err) {
		yielded := time.Now()
		for attempt := 1; kube.ExceededCounts(err) != nil && time.Since(yielded) < quotaLag; attempt++ {
			if err := kube.Sleep(ctx, kube.Backoff(attempt)); err != nil {
				return err
			}
			err = create()
		}
	}
	return err
}
