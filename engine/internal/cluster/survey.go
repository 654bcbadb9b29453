package cluster

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/engine/internal/state"
	"davit.dev/davit/engine/internal/state/record"
)

// Survey finds an app and discovers the cluster's kinds, side by side. held is the app's
// record if its lock is ours; otherwise Survey waits up to awaitLock for a run in progress.
func Survey(ctx context.Context, store state.Store, t state.Target, held *record.Record, awaitLock time.Duration) (*state.App, *View, error) {
	var app *state.App
	served := NewKinds(store.Kube)
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return served.Rediscover(groupCtx) })
	group.Go(func() (err error) {
		app, err = store.Locate(groupCtx, t)
		return err
	})
	if err := group.Wait(); err != nil {
		if unreachable, ok := errors.AsType[*kube.ConnectionError](err); ok {
			err = unreachable // which of the two failed first is chance, and no help
		}
		return nil, nil, err
	}
	if held != nil {
		app.Record = held
	}
	if held != nil || awaitLock <= 0 || app.Record == nil || !app.Record.Busy() {
		return app, NewView(store, served, app), nil
	}
	locker := store.Locker(awaitLock)
	free, err := locker.Await(ctx, app.Record)
	if err != nil {
		return nil, nil, err
	}
	if free == nil { // deleted or renamed
		return Survey(ctx, store, t, nil, time.Until(locker.Deadline))
	}
	app.Record = free
	return app, NewView(store, served, app), served.Rediscover(ctx)
}
