// Package event is how the engine's packages report progress. Package engine documents the types.
package event

import "davit.dev/davit/pipeline"

// Type tells what an Event reports.
type Type string

// The types of event.
const (
	Warning       Type = "warning"
	ServerWarning Type = "server-warning"
	Locked        Type = "locked"
	Started       Type = "started"
	Held          Type = "held"
	Released      Type = "released"
	Applying      Type = "applying"
	Retrying      Type = "retrying"
	Applied       Type = "applied"
	Waiting       Type = "waiting"
	HookLog       Type = "hook-log"
	Done          Type = "done"
	Failed        Type = "failed"
	Finished      Type = "finished"
)

// Event is one piece of progress.
type Event struct {
	Type          Type
	Change        *pipeline.Change
	Changes       []*pipeline.Change
	Live          *pipeline.Object
	Readiness     pipeline.Readiness
	Message, Code string
	Err           error
	Progress      Progress
}

// Progress counts the changes of a run.
type Progress struct{ Total, Applied, Waiting, Done int }

// Sink takes the events of one app. It is safe for concurrent use.
type Sink func(Event)

// Warn reports a warning that belongs to no plan.
func (s Sink) Warn(finding pipeline.Finding) {
	s(Event{Type: Warning, Message: finding.Error(), Code: finding.Code})
}
