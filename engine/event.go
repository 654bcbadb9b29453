package engine

import "davit.dev/davit/pipeline"

// EventType tells what an [Event] reports.
type EventType string

// The types of event. For one change they come in the order Applying, Retrying,
// Applied, Waiting, and then Done or Failed; a run that stops early ends some without either.
const (
	EventWarning       EventType = "warning"        // Message; what planning finds is in [Plan.Findings] instead
	EventServerWarning EventType = "server-warning" // Message, from the API server's reply to a write, each text once
	EventLocked        EventType = "locked"         // waiting for the run of whoever Message names
	EventStarted       EventType = "started"        // Changes are all that will be applied or awaited
	EventReleased      EventType = "released"       // the turn of Changes has come
	EventHeld          EventType = "held"           // a gate keeps the change from being sent, as Message says
	EventHookLog       EventType = "hook-log"       // Message has the end of the log of a hook that failed, or asks for it
	EventApplying      EventType = "applying"
	EventRetrying      EventType = "retrying" // after Err, which may pass
	EventApplied       EventType = "applied"
	EventWaiting       EventType = "waiting" // Readiness has changed, and is not final
	EventDone          EventType = "done"
	EventFailed        EventType = "failed"   // with Err
	EventFinished      EventType = "finished" // Err is nil if every change is done
)

// Event is one piece of progress. Its objects hold real Secret values, and its
// texts, which come from the cluster, may hold control characters.
type Event struct {
	Type EventType
	// App has the name and namespace of the app concerned. It is empty on a server's warning.
	App     pipeline.App
	Change  *pipeline.Change
	Changes []*pipeline.Change
	// Live is the change's object as last seen, or nil.
	Live      *pipeline.Object
	Readiness pipeline.Readiness
	Message   string
	// Code is that of a warning: see [pipeline.Finding].
	Code string
	Err  error
	// Progress is set from EventStarted to EventFinished, except on warnings.
	Progress Progress
}

// Progress counts the changes of a run.
type Progress struct {
	Total   int
	Applied int // sent, or with nothing to send
	Waiting int // applied, and being awaited now
	Done    int // applied and awaited
}
