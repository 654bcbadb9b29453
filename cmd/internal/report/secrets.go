package report

import (
	"encoding/base64"
	"fmt"
	"strings"
	"sync"

	"davit.dev/davit/builtin"
	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/pipeline"
)

// maskPrefix starts a masked value; its number and a parenthesis follow.
const maskPrefix = "<-- value not shown (#"

// Secrets keeps secret values out of output: it masks them in objects, and
// removes them from free text, such as a log line. It is safe for concurrent use.
type Secrets struct {
	masker *builtin.Masker // nil if masking is off

	mu sync.Mutex
	// numbers counts masked values in the order shown, since learning masks
	// objects that never are.
	numbers map[string]int
	// unread holds the states of objects, to learn from once there is text to scrub.
	unread [][]*pipeline.Object
	known  pipeline.Scrubber
}

// NewSecrets hides what masker hides. Given nil, it follows the default rules.
func NewSecrets(masker *builtin.Masker) *Secrets {
	if masker == nil {
		defaults, _, _, _ := builtin.Load(nil) // with no input, nothing can be wrong
		masker = defaults.Masker()
	}
	return &Secrets{masker: masker, numbers: map[string]int{}}
}

// Unmasked hides nothing.
func Unmasked() *Secrets { return &Secrets{} }

// unconfigured stands in for a nil *Secrets, so that forgetting to set one leaks nothing.
var unconfigured = sync.OnceValue(func() *Secrets { return NewSecrets(nil) })

func (s *Secrets) orDefault() *Secrets {
	if s == nil {
		return unconfigured()
	}
	return s
}

func (s *Secrets) masks() bool { return s.orDefault().masker != nil }

// Mask returns obj, which may be nil, as it may be shown. A rule that matches one
// of the object's other states counts too.
func (s *Secrets) Mask(obj *pipeline.Object, others ...*pipeline.Object) *pipeline.Object {
	if s = s.orDefault(); s.masker == nil || obj == nil {
		return obj
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	masked := s.masker.MaskAll(append([]*pipeline.Object{obj}, others...)...)[0]
	for _, hidden := range pipeline.Differences(obj.Tree(), masked.Tree()) {
		if token, _ := hidden.After.(string); strings.HasPrefix(token, maskPrefix) {
			if s.numbers[token] == 0 {
				s.numbers[token] = len(s.numbers) + 1
			}
			masked = masked.With(hidden.Path, fmt.Sprintf("%s%d)", maskPrefix, s.numbers[token]))
		}
	}
	return masked
}

// Learn makes Scrub remove the secret values of changes, old and new.
func (s *Secrets) Learn(changes ...*pipeline.Change) {
	for _, change := range changes {
		s.learn(statesOf(change))
	}
}

// LearnObjects makes Scrub remove the secret values of objects.
func (s *Secrets) LearnObjects(objects ...*pipeline.Object) {
	for _, obj := range objects {
		s.learn([]*pipeline.Object{obj})
	}
}

func (s *Secrets) learn(states []*pipeline.Object) {
	if s = s.orDefault(); s.masker != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.unread = append(s.unread, states)
	}
}

// Scrub returns text without the values that were learnt.
func (s *Secrets) Scrub(text string) string {
	if s = s.orDefault(); s.masker == nil || text == "" {
		return text
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, states := range s.unread {
		for i, masked := range s.masker.MaskAll(states...) {
			if masked != states[i] {
				s.read(states[i], masked)
			}
		}
	}
	s.unread = nil
	return s.known.Scrub(text)
}

func (s *Secrets) read(obj, masked *pipeline.Object) {
	for _, hidden := range pipeline.Differences(obj.Tree(), masked.Tree()) {
		if obj.ID().Is("", "Secret") && hidden.Path.HasPrefix(pipeline.Path{"metadata", "annotations"}) {
			continue // a copy of the Secret, with its name and kind
		}
		s.readValue(hidden.Before)
	}
}

func (s *Secrets) readValue(value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, inner := range value {
			s.readValue(inner)
		}
	case []any:
		for _, inner := range value {
			s.readValue(inner)
		}
	case string:
		s.known.Add(value)
		if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
			s.known.Add(string(decoded))
		}
	case nil, bool:
	default:
		s.known.Add(fmt.Sprint(value))
	}
}

// text makes a message from a manifest, a plugin or the cluster fit for one line.
func (v View) text(message string) string { return ui.Safe(v.Secrets.Scrub(message)) }

// mask masks a state of a change's object by every rule that matches any of them.
func (v View) mask(obj *pipeline.Object, change *pipeline.Change) *pipeline.Object {
	return v.Secrets.Mask(obj, statesOf(change)...)
}

func statesOf(change *pipeline.Change) []*pipeline.Object {
	return []*pipeline.Object{change.Manifest, change.Desired, change.Live, change.Before, change.After}
}
