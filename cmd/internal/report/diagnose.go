package report

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

// A diagnosis is short and quick, whatever the size of the app.
const (
	diagnosisTimeout = 15 * time.Second
	diagnosedObjects = 5
	diagnosedPods    = 3
	diagnosedEvents  = 5
	logLines         = 10
	logBytes         = 256 << 10
	logColumns       = 500
)

var errLongLog = errors.New("its lines are too long")

// Diagnosis is what the cluster says about an object that did not become ready.
// Its texts are free of secret values.
type Diagnosis struct {
	Object  ObjectRef      `json:"object"`
	Failed  bool           `json:"failed"`
	Message string         `json:"message,omitempty"`
	Pods    []PodState     `json:"pods"`
	Events  []WarningEvent `json:"events"`
	// Unread says what could not be read, and why.
	Unread []string `json:"unread,omitempty"`

	id pipeline.ID
}

// PodState is a pod that is not ready.
type PodState struct {
	Name    string `json:"name"`
	Phase   string `json:"phase"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Alike counts the other pods in the same state, which are not listed.
	Alike      int              `json:"alike"`
	Containers []ContainerState `json:"containers,omitempty"`
}

// WarningEvent is a Kubernetes event about an object, or about what descends from it.
type WarningEvent struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Diagnose looks into the objects that failed, or were still awaited when a run ended.
func (v View) Diagnose(ctx context.Context, cluster Cluster, result *engine.Result) []Diagnosis {
	if v.Kapp || ctx.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, diagnosisTimeout)
	defer cancel()
	suspects := filter(result.Outcomes, func(o engine.Outcome) bool { return o.State == engine.Unhealthy && o.Live != nil })
	if len(suspects) == 0 && !slices.ContainsFunc(result.Outcomes, func(o engine.Outcome) bool { return o.State == engine.Rejected }) {
		// With no culprit, the run timed out on these.
		suspects = filter(result.Outcomes, func(o engine.Outcome) bool { return o.State == engine.Applied && o.Live != nil })
	}
	slices.SortFunc(suspects, func(a, b engine.Outcome) int { return a.Change.ID.Compare(b.Change.ID) })
	var found []Diagnosis
	for _, outcome := range suspects[:min(len(suspects), diagnosedObjects)] {
		d := diagnoser{View: v, cluster: cluster, Diagnosis: Diagnosis{
			Object: Ref(outcome.Live), id: outcome.Change.ID, Failed: outcome.Readiness.State == pipeline.Failed,
			Pods: []PodState{}, Events: []WarningEvent{},
		}}
		d.examine(ctx, outcome.Live)
		d.Message = v.Secrets.Scrub(outcome.Readiness.Message)
		found = append(found, d.Diagnosis)
	}
	return found
}

type diagnoser struct {
	View
	Diagnosis
	cluster Cluster
}

func (d *diagnoser) unread(what string, err error) {
	if err != nil {
		d.Unread = append(d.Unread, what+": "+d.Secrets.Scrub(err.Error()))
	}
}

func (d *diagnoser) examine(ctx context.Context, live *pipeline.Object) {
	family := []*pipeline.Object{live}
	if runsPods(d.id) {
		below, err := descendants(ctx, d.cluster, live)
		d.unread("pods", err)
		family = append(family, below...)
	}
	isPod := func(obj *pipeline.Object) bool { return obj.ID().Is("", "Pod") }
	concerned := filter(family, func(obj *pipeline.Object) bool { return !isPod(obj) || obj == live })
	pods := filter(family, isPod)
	slices.SortFunc(pods, func(a, b *pipeline.Object) int { // newest first
		return cmp.Or(strings.Compare(b.Text("metadata", "creationTimestamp"), a.Text("metadata", "creationTimestamp")), a.ID().Compare(b.ID()))
	})
	for _, pod := range pods {
		why := podTrouble(pod)
		if i := slices.IndexFunc(d.Pods, func(p PodState) bool { return trouble{p.Phase, p.Reason} == why }); i >= 0 {
			d.Pods[i].Alike++
		} else if why != (trouble{}) && len(d.Pods) < diagnosedPods {
			d.Pods, concerned = append(d.Pods, d.podState(ctx, pod, why)), append(concerned, pod)
		}
	}
	d.readEvents(ctx, concerned)
}

func (d *diagnoser) podState(ctx context.Context, pod *pipeline.Object, why trouble) PodState {
	d.learnSecretsOf(ctx, pod)
	message := pod.Text("status", "message")
	if scheduled := condition(pod, "PodScheduled"); scheduled.Text("status") == "False" {
		message = scheduled.Text("message")
	}
	state := PodState{Name: pod.ID().Name, Phase: why.phase, Reason: why.reason, Message: d.Secrets.Scrub(message), Containers: troubledContainers(pod)}
	for i, c := range state.Containers {
		state.Containers[i].Message = d.Secrets.Scrub(c.Message)
		if !c.isWaiting || c.ExitCode != nil {
			state.Containers[i].Log = d.readLog(ctx, pod.ID(), c)
		}
	}
	return state
}

// learnSecretsOf reads the Secrets that a pod uses, which may be no part of the
// app, because its log may quote them. One that cannot be read stays unknown.
func (d *diagnoser) learnSecretsOf(ctx context.Context, pod *pipeline.Object) {
	if !d.Secrets.masks() {
		return
	}
	var names []string
	eachLeaf(nil, pod.Map("spec"), func(path pipeline.Path, value any) {
		if name, _ := value.(string); len(path) > 2 && slices.Contains([]any{"secretKeyRef", "secretRef", "secret"}, path[len(path)-2]) &&
			slices.Contains([]any{"name", "secretName"}, path[len(path)-1]) {
			names = append(names, name)
		}
	})
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		secrets, _ := d.cluster.List(ctx, engine.Query{APIVersion: "v1", Kind: "Secret", Namespace: pod.ID().Namespace, Fields: "metadata.name=" + name})
		d.Secrets.LearnObjects(secrets...)
	}
}

func (d *diagnoser) readLog(ctx context.Context, pod pipeline.ID, c ContainerState) []string {
	stream, err := d.cluster.Logs(ctx, pod, engine.LogOptions{Container: c.Name, Previous: c.isWaiting, Lines: logLines})
	if err != nil {
		d.unread("the log of "+c.Name, err)
		return nil
	}
	defer stream.Close()
	data, err := io.ReadAll(io.LimitReader(stream, logBytes))
	text := string(data)
	if err != nil || len(data) == logBytes {
		// A line that was cut may end in half a secret value, which would not be recognised.
		text = text[:strings.LastIndexByte(text, '\n')+1]
		d.unread("all of the log of "+c.Name, cmp.Or(err, errLongLog))
	}
	var lines []string
	for line := range strings.Lines(d.Secrets.Scrub(text)) {
		lines = append(lines, shorten(strings.TrimRight(line, "\r\n"), logColumns))
	}
	return lines[max(0, len(lines)-logLines):]
}

// readEvents keeps the latest warnings about objects, and about their pods' claims.
func (d *diagnoser) readEvents(ctx context.Context, objects []*pipeline.Object) {
	events, err := d.cluster.List(ctx, engine.Query{APIVersion: "v1", Kind: "Event", Namespace: cmp.Or(d.id.Namespace, "default"), Fields: "type=Warning"})
	d.unread("events", err)
	uids, claims := map[string]bool{}, map[string]bool{}
	for _, obj := range objects {
		uids[uid(obj)] = true
		for _, volume := range obj.List("spec", "volumes") {
			claims[fields(volume).Text("persistentVolumeClaim", "claimName")] = true
		}
	}
	seen := func(event *pipeline.Object) string {
		return cmp.Or(event.Text("series", "lastObservedTime"), event.Text("lastTimestamp"), event.Text("eventTime"), event.Text("metadata", "creationTimestamp"))
	}
	slices.SortStableFunc(events, func(a, b *pipeline.Object) int { return strings.Compare(seen(b), seen(a)) })
	for _, event := range events {
		about := fields(event.Map("involvedObject"))
		if !uids[about.Text("uid")] && (about.Text("kind") != "PersistentVolumeClaim" || !claims[about.Text("name")]) {
			continue
		}
		entry := WarningEvent{about.Text("kind"), about.Text("name"), d.Secrets.Scrub(event.Text("reason")), d.Secrets.Scrub(event.Text("message"))}
		if len(d.Events) < diagnosedEvents && !slices.Contains(d.Events, entry) {
			d.Events = append(d.Events, entry)
		}
	}
	slices.Reverse(d.Events)
}
