package engine

import (
	"context"

	"davit.dev/davit/engine/internal/record"
	"davit.dev/davit/pipeline"
)

// guard runs at the end of planning, and adds findings.
func (p *Plan) guard(context.Context) error { return nil }

// beforeWrites runs before anything is written: under the lock, unless s.lock is nil.
func (s *session) beforeWrites(context.Context, *Plan) error { return nil }

// afterApply runs while the lock, if any, is still held. It returns the apply's error.
func (s *session) afterApply(_ context.Context, _ *Result, err error) error { return err }

// beforeDelete runs before each request that deletes an object, in a replace too.
func (r *run) beforeDelete(context.Context, *pipeline.Change, *pipeline.Object) error { return nil }

// approveReplan runs when an object has been planned again in the middle of an apply.
func (r *run) approveReplan(_, _ *pipeline.Change) error { return nil }

// copyState runs when an app moves to another namespace, before deleteState of the old record.
func (c *Client) copyState(_ context.Context, _, _ *record.Record) error { return nil }

// deleteState runs before a record goes, with the app or from its namespace.
func (c *Client) deleteState(context.Context, *record.Record) error { return nil }
