package record

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"

	"davit.dev/davit/engine/internal/kube"
)

const (
	isChangeLabel    = "kapp.k14s.io/is-app-change"
	changeAppIDLabel = "kapp.k14s.io/app-change-app-label"
	changeAppLabel   = "kapp.k14s.io/app-change-app"

	// The server cuts a generateName to this before it adds five characters.
	maxGeneratedPrefix = 58
)

// Entry is one history object.
type Entry struct {
	Name    string
	Created time.Time
	Change  Change
	// Deploy is zero for a change that kapp made.
	Deploy Deploy

	tree map[string]any
}

// History is an app's list of changes.
type History struct {
	Client *kube.Client
	Record *Record
}

// NewEntryName names a change as the server would. Choosing the name ourselves lets a lost reply be repeated safely.
func NewEntryName(app string) string {
	prefix := app + "-change-"
	return prefix[:min(len(prefix), maxGeneratedPrefix)] + rand.String(5)
}

// Save creates the entry or, if it is stored already, updates it.
func (h History) Save(ctx context.Context, e *Entry) error {
	spec, err := json.Marshal(e.Change)
	if err != nil {
		return err
	}
	labels := map[string]any{isChangeLabel: "", changeAppIDLabel: h.Record.Spec.LabelValue}
	if app := h.Record.App(); len(app) <= validation.LabelValueMaxLength {
		labels[changeAppLabel] = app
	}
	metadata := map[string]any{"namespace": h.Record.Namespace, "name": e.Name, "labels": labels}
	// The server validates the prefix even beside a name.
	if prefix := h.Record.App() + "-change-"; len(prefix) <= validation.DNS1123SubdomainMaxLength {
		metadata["generateName"] = prefix
	}
	if !e.Deploy.StartedAt.IsZero() {
		metadata["annotations"] = map[string]any{deployAnnotation: e.Deploy.encode()}
	}
	save := h.Client.Create
	if e.tree != nil {
		save = h.Client.Update // with no resourceVersion: the entry is ours alone
	}
	tree, err := save(ctx, ConfigMaps, configMap(metadata, spec))
	if err != nil {
		return fmt.Errorf("write app change %s: %w", e.Name, err)
	}
	e.tree = tree
	return nil
}

// HasEntry reports whether a ConfigMap is one of the record's history objects.
func (r *Record) HasEntry(tree map[string]any) bool {
	labels := kube.MetaMap(tree, "labels")
	if _, isEntry := labels[isChangeLabel]; !isEntry {
		return false
	}
	return labels[changeAppIDLabel] == r.Spec.LabelValue || labels[changeAppLabel] == r.App()
}

func (h History) byID() bool {
	_, ok := h.Record.Annotations[historyByIDAnnotation]
	return ok
}

// List returns the entries, oldest first. One whose spec is damaged has a zero Change.
func (h History) List(ctx context.Context) ([]*Entry, error) {
	selector := isChangeLabel + "," + changeAppLabel + "=" + h.Record.App()
	if h.byID() {
		selector = isChangeLabel + "," + changeAppIDLabel + "=" + h.Record.Spec.LabelValue
	}
	list, err := h.Client.List(ctx, kube.Query{Resource: ConfigMaps, Namespace: h.Record.Namespace, Labels: selector}, kube.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list app changes: %w", err)
	}
	entries := make([]*Entry, len(list.Items))
	for i, tree := range list.Items {
		e := &Entry{Name: kube.Meta(tree, "name"), Created: created(tree), tree: tree}
		if json.Unmarshal(specOf(tree), &e.Change) != nil {
			e.Change = Change{}
		}
		e.Deploy, _ = decodeDeploy(stringMap(tree, "annotations"))
		entries[i] = e
	}
	// The server's clock comes first, as it is the same for all; it counts only seconds.
	slices.SortStableFunc(entries, func(a, b *Entry) int {
		return cmp.Or(a.Created.Compare(b.Created), a.Change.StartedAt.Compare(b.Change.StartedAt))
	})
	return entries, nil
}

// Trim deletes all but the newest keep entries.
func (h History) Trim(ctx context.Context, keep int) (kept, deleted int, err error) {
	entries, err := h.List(ctx)
	if err != nil {
		return 0, 0, err
	}
	surplus := entries[:max(0, len(entries)-keep)]
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for _, e := range surplus {
		group.Go(func() error {
			if _, err := h.Client.Delete(ctx, ConfigMaps, h.Record.Namespace, e.Name, kube.Preconditions{}); err != nil {
				return fmt.Errorf("delete app change %s: %w", e.Name, err)
			}
			return nil
		})
	}
	return len(entries) - len(surplus), len(surplus), group.Wait()
}

// CopyTo makes the entries findable from a renamed record, and reports whether that left copies behind to Trim.
func (h History) CopyTo(ctx context.Context, target *Record) (copied bool, err error) {
	copied = target.Namespace != h.Record.Namespace
	if !copied && h.byID() {
		return false, nil
	}
	entries, err := h.List(ctx)
	if err != nil {
		return false, err
	}
	// One at a time and oldest first, since creation time is their order.
	for _, e := range entries {
		if copied {
			e.tree = nil
		}
		if err := (History{h.Client, target}).Save(ctx, e); err != nil && !apierrors.IsAlreadyExists(err) {
			return false, err
		}
	}
	return copied, nil
}

// LabelValues returns the ids of the apps, past or present, whose history objects bear that name.
func LabelValues(ctx context.Context, client *kube.Client, namespace, app string) ([]string, error) {
	list, err := client.List(ctx, kube.Query{Resource: ConfigMaps, Namespace: namespace, Labels: isChangeLabel}, kube.ListOptions{MetadataOnly: true})
	if err != nil {
		return nil, fmt.Errorf("list app changes: %w", err)
	}
	var ids []string
	for _, tree := range list.Items {
		labels := stringMap(tree, "labels")
		if labels[changeAppIDLabel] != "" && (labels[changeAppLabel] == app || kube.Meta(tree, "generateName") == app+"-change-") {
			ids = append(ids, labels[changeAppIDLabel])
		}
	}
	return ids, nil
}
