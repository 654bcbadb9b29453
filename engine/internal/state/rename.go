package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"davit.dev/davit/engine/internal/state/record"
)

// Rename gives an app another name, moves its record and history to another
// namespace, or both; an empty argument keeps that part. The app's objects are
// untouched.
func (s Store) Rename(ctx context.Context, t Target, name, namespace string, lockTimeout time.Duration) (err error) {
	app, err := s.LocateRecord(ctx, t)
	if err != nil {
		return err
	}
	name, namespace = cmp.Or(strings.TrimSuffix(name, record.Suffix), app.App), cmp.Or(namespace, app.RecordNamespace)
	if err := cmp.Or(checkAppName(name), CheckNamespace(namespace)); err != nil {
		return err
	}
	if name == app.Record.App() && namespace == app.RecordNamespace {
		return fmt.Errorf("app '%s' (namespace: %s) has that name already", name, namespace)
	}
	if namespace != app.RecordNamespace {
		if err := s.CheckRevisionFormat(ctx, app.Record); err != nil {
			return err
		}
	}
	there, err := record.Find(ctx, s.Kube, namespace, name)
	if err != nil {
		return err
	}
	suffixed := app.Record.Suffixed() || app.Suffixed || there.PlainTaken
	if there.Record != nil {
		if !there.Record.SameChange(app.Record) { // else an earlier rename was cut short
			return fmt.Errorf("app '%s' (namespace: %s) already exists", name, namespace)
		}
		suffixed = there.Record.Suffixed()
	}

	lock, _, err := s.Locker(lockTimeout).Acquire(ctx, app.Record, nil)
	if errors.Is(err, record.ErrGone) {
		return &NotFoundError{app.App, app.RecordNamespace}
	}
	if err != nil {
		return err
	}
	// Half a rename leaves two records, so an interrupt gives it time to finish.
	ctx, cancel := WindDown(ctx)
	defer cancel()
	defer func() { err = cmp.Or(err, lock.Release(ctx)) }()
	if app.Shadowed != nil {
		if err := record.Remove(ctx, s.Kube, app.Shadowed); err != nil {
			return err
		}
	}
	return s.Move(ctx, lock, namespace, name, suffixed)
}

// Move copies before it deletes, so that a move that is cut short can be repeated.
func (s Store) Move(ctx context.Context, lock *record.Lock, namespace, name string, suffixed bool) error {
	old, err := lock.Move(ctx, namespace, name, suffixed)
	if err != nil {
		return err
	}
	history := s.History(old)
	copied, err := history.CopyTo(ctx, lock.Record())
	if err == nil && copied {
		err = s.copyRevisions(ctx, old, lock.Record())
	}
	if err == nil && copied {
		_, _, err = history.Trim(ctx, 0)
	}
	if err == nil && copied {
		err = s.DeleteRevisions(ctx, old)
	}
	if err == nil {
		err = record.Remove(ctx, s.Kube, old)
	}
	if err != nil {
		return fmt.Errorf("app '%s' (namespace: %s) has both its old and its new record; run the command again to finish: %w", name, namespace, err)
	}
	return nil
}
