package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/engine/internal/meta"
	"davit.dev/davit/pipeline"
)

const podPollInterval = 2 * time.Second

// Pods returns the pods that carry an app's label, sorted by ID.
func (c *Client) Pods(ctx context.Context, t Target) ([]*pipeline.Object, error) {
	app, err := c.locateExisting(ctx, t)
	if err != nil {
		return nil, err
	}
	found, err := newView(c, c.kinds, app).search(ctx, searchScope{resources: []kube.Resource{pods}, labels: app.labels()})
	if err != nil {
		return nil, err
	}
	for _, g := range found.gaps {
		if _, sawSome := found.since[g.kind]; !sawSome || !apierrors.IsForbidden(g.err) {
			return nil, fmt.Errorf("list the app's pods: %w", g.err)
		}
	}
	return sortedByID(found.objects), nil
}

// WatchPods calls see, one call at a time, with each pod that carries an app's
// label: first as it is, then at every change. It returns when ctx ends, or with
// an error if pods may be listed nowhere.
func (c *Client) WatchPods(ctx context.Context, t Target, see func(pod *pipeline.Object, gone bool)) error {
	app, err := c.locateExisting(ctx, t)
	if err != nil {
		return err
	}
	var seeing sync.Mutex
	follow := func(namespace string) error {
		return c.followPods(ctx, kube.Query{Resource: pods, Namespace: namespace, Labels: app.labels()}, &podObserver{see: see, seeing: &seeing})
	}
	if !app.OnlyKnownNamespaces {
		if err := follow(""); !apierrors.IsForbidden(err) {
			return err
		}
	}
	known := newView(c, c.kinds, app).knownNamespaces
	errs := make([]error, len(known))
	var group sync.WaitGroup
	for i, namespace := range known {
		group.Go(func() { errs[i] = follow(namespace) })
	}
	group.Wait()
	return cmp.Or(context.Cause(ctx), cmp.Or(errs...))
}

// followPods watches, or lists again and again for a user who may only do that.
func (c *Client) followPods(ctx context.Context, query kube.Query, observer *podObserver) error {
	err := c.kube.Follow(ctx, query, "", observer)
	if !apierrors.IsForbidden(err) || observer.known == nil {
		return err
	}
	for {
		if err := kube.Sleep(ctx, podPollInterval); err != nil {
			return err
		}
		list, err := c.kube.List(ctx, query, kube.ListOptions{})
		if err != nil {
			return err
		}
		observer.Listed(list.Items, list.ResourceVersion)
	}
}

type podObserver struct {
	see    func(*pipeline.Object, bool)
	seeing *sync.Mutex
	known  map[string]*pipeline.Object // by UID; nil before the first list
}

func (o *podObserver) Watching() {}

func (o *podObserver) Listed(items []map[string]any, _ string) {
	if o.known == nil {
		o.known = map[string]*pipeline.Object{}
	}
	listed := map[string]bool{}
	for _, pod := range liveObjects(items) {
		if listed[meta.UID(pod)] = true; !sameVersion(o.known[meta.UID(pod)], pod) {
			o.Changed(pod.Tree(), false)
		}
	}
	for uid, pod := range o.known {
		if !listed[uid] {
			o.Changed(pod.Tree(), true)
		}
	}
}

func (o *podObserver) Changed(tree map[string]any, gone bool) {
	pod := liveObject(tree)
	if o.known[meta.UID(pod)] = pod; gone {
		delete(o.known, meta.UID(pod))
	}
	o.seeing.Lock()
	defer o.seeing.Unlock()
	o.see(pod, gone)
}

// LogOptions select a part of a container's log.
type LogOptions struct {
	// Container may be empty if the pod has only one.
	Container string
	// Follow keeps the log open while the container runs.
	Follow bool
	// Previous reads the container's run before its last restart.
	Previous bool
	// Lines, if positive, starts that many lines from the end.
	Lines int
	// Since, if set, starts at that time, rounded down to a second.
	Since time.Time
	// Timestamps starts each line with its time, in RFC 3339, and a space.
	Timestamps bool
}

// Logs opens a container's log. The text is the container's own: see [Client.Scrub].
func (c *Client) Logs(ctx context.Context, pod pipeline.ID, opts LogOptions) (io.ReadCloser, error) {
	query := url.Values{}
	if opts.Container != "" {
		query.Set("container", opts.Container)
	}
	if opts.Follow {
		query.Set("follow", "true")
	}
	if opts.Previous {
		query.Set("previous", "true")
	}
	if opts.Timestamps {
		query.Set("timestamps", "true")
	}
	if opts.Lines > 0 {
		query.Set("tailLines", strconv.Itoa(opts.Lines))
	}
	if !opts.Since.IsZero() {
		query.Set("sinceTime", opts.Since.UTC().Format(time.RFC3339))
	}
	log, err := c.kube.Stream(ctx, pods, pod.Namespace, pod.Name, "log", query)
	if err != nil {
		return nil, fmt.Errorf("read the log of %s: %w", pod, err)
	}
	return log, nil
}
