package record

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"davit.dev/davit/engine/internal/kube"
)

// Found is the result of looking for an app's record.
type Found struct {
	// Record is nil if the app does not exist.
	Record *Record
	// Shadowed is a plain record of the same app, which a move that was cut short left behind.
	Shadowed *Record
	// PlainTaken and SuffixedTaken are set where a ConfigMap that is no record holds that name.
	PlainTaken, SuffixedTaken bool
}

// Find looks under both of an app's names. The suffixed record wins.
func Find(ctx context.Context, client *kube.Client, namespace, app string) (Found, error) {
	var suffixed, plain map[string]any
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		suffixed, err = client.Get(ctx, ConfigMaps, namespace, app+Suffix)
		return err
	})
	group.Go(func() (err error) {
		plain, err = client.Get(ctx, ConfigMaps, namespace, app)
		return err
	})
	if err := group.Wait(); err != nil {
		return Found{}, fmt.Errorf("read the record of app '%s' (namespace: %s): %w", app, namespace, err)
	}
	found := Found{PlainTaken: plain != nil && !IsRecord(plain), SuffixedTaken: suffixed != nil && !IsRecord(suffixed)}
	for _, tree := range []map[string]any{suffixed, plain} {
		if !IsRecord(tree) {
			continue
		}
		switch r, err := Decode(tree); {
		case found.Record == nil && err != nil:
			return found, err
		case found.Record == nil:
			found.Record = r
		case err == nil && r.Spec.LabelValue == found.Record.Spec.LabelValue:
			found.Shadowed = r
		}
	}
	return found, nil
}

// reload reads r again. It returns nil if the record is gone.
func reload(ctx context.Context, client *kube.Client, r *Record) (*Record, error) {
	tree, err := client.Get(ctx, ConfigMaps, r.Namespace, r.ObjectName)
	if err != nil || !IsRecord(tree) {
		return nil, err
	}
	return Decode(tree)
}

// List returns the records in a namespace, or in all if it is empty. One that
// cannot be read is passed to unreadable and listed with its metadata alone.
func List(ctx context.Context, client *kube.Client, namespace string, unreadable func(error)) ([]*Record, error) {
	list, err := client.List(ctx, kube.Query{Resource: ConfigMaps, Namespace: namespace, Labels: IsAppLabel}, kube.ListOptions{})
	if err != nil {
		return nil, err
	}
	records := make([]*Record, len(list.Items))
	for i, tree := range list.Items {
		if records[i], err = Decode(tree); err != nil {
			unreadable(err)
		}
	}
	return records, nil
}

// HasTwin reports whether the app also has a record under its other name.
func (r *Record) HasTwin(ctx context.Context, client *kube.Client) (bool, error) {
	tree, err := client.Get(ctx, ConfigMaps, r.Namespace, r.Renamed(r.Namespace, r.App(), !r.Suffixed()).ObjectName)
	return IsRecord(tree), err
}
