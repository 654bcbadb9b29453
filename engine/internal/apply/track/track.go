// Package track follows the objects that a run waits for, with one watch for
// each kind, and by polling where watching is refused.
package track

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"

	"davit.dev/davit/engine/internal/kube"
)

// Feed is the watch of one kind. Subscribe every object before starting any
// subscription: from then on no change to them is missed.
type Feed struct {
	client *kube.Client
	labels string
	fields string
	since  string
	poll   time.Duration

	subscriptions map[key]*Subscription
	start         sync.Once
	open          chan struct{} // closed once each subscription is watched or polled
}

type key struct{ namespace, name string }

// NewFeed follows objects that match a label selector from a resource version,
// which may be empty. poll is the longest pause if it has to poll.
func NewFeed(client *kube.Client, labels, since string, poll time.Duration) *Feed {
	return &Feed{
		client: client, labels: labels, since: since, poll: poll,
		subscriptions: map[key]*Subscription{}, open: make(chan struct{}),
	}
}

// One follows a single object, whatever its labels.
func One(client *kube.Client, namespace, name string, poll time.Duration) *Subscription {
	feed := NewFeed(client, "", "", poll)
	feed.fields = fields.OneTermEqualSelector("metadata.name", name).String()
	return feed.Subscribe(namespace, name)
}

// Subscribe adds an object. It sends nothing, and is not safe for concurrent use.
func (f *Feed) Subscribe(namespace, name string) *Subscription {
	s := &Subscription{feed: f, key: key{namespace, name}, wake: make(chan struct{}, 1)}
	f.subscriptions[s.key] = s
	return s
}

func (f *Feed) run(ctx context.Context, resource kube.Resource) {
	byNamespace := map[string]map[key]*Subscription{}
	for k, s := range f.subscriptions {
		if byNamespace[k.namespace] == nil {
			byNamespace[k.namespace] = map[key]*Subscription{}
		}
		byNamespace[k.namespace][k] = s
	}
	opened := sync.OnceFunc(func() { close(f.open) })
	query := kube.Query{Resource: resource, Labels: f.labels, Fields: f.fields}
	if len(byNamespace) > 1 {
		everywhere := &stream{f.subscriptions, opened}
		if err := f.client.Follow(ctx, query, f.since, everywhere); !apierrors.IsForbidden(err) {
			everywhere.giveUp()
			return
		}
	}
	var opening sync.WaitGroup
	for namespace, subscriptions := range byNamespace {
		opening.Add(1)
		query.Namespace = namespace
		go func(query kube.Query) {
			here := &stream{subscriptions, sync.OnceFunc(opening.Done)}
			_ = f.client.Follow(ctx, query, f.since, here) // polling will meet any lasting error, and report it
			here.giveUp()
		}(query)
	}
	opening.Wait()
	opened()
}

// stream hands the events of one watch to its subscriptions.
type stream struct {
	subscriptions map[key]*Subscription
	opened        func()
}

func keyOf(tree map[string]any) key {
	return key{kube.Meta(tree, "namespace"), kube.Meta(tree, "name")}
}

func (s *stream) Watching() { s.opened() }

func (s *stream) Changed(tree map[string]any, gone bool) {
	if subscription := s.subscriptions[keyOf(tree)]; subscription != nil {
		subscription.post(&State{Tree: tree, Gone: gone})
	}
}

func (s *stream) Listed(items []map[string]any, resourceVersion string) {
	listed := make(map[key]bool, len(items))
	for _, tree := range items {
		listed[keyOf(tree)] = true
		s.Changed(tree, false)
	}
	for k, subscription := range s.subscriptions {
		if !listed[k] {
			subscription.missed(resourceVersion)
		}
	}
}

func (s *stream) giveUp() {
	for _, subscription := range s.subscriptions {
		subscription.doubt(true)
	}
	s.opened()
}
