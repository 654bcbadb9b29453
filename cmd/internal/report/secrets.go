package report

import (
	"encoding/base64"
	"fmt"
	"strings"
	"sync"

	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/pipeline"
)

// maskPrefix starts a masked value; its number and a parenthesis follow.
const maskPrefix = "<-- value not shown (#"

// Secrets keeps secret values out of output: it masks them in objects, and
// removes them from free text, such as a log line. It is safe for concurrent use.
type Secrets struct {
	mask func(*pipeline.Object) *pipeline.Object // nil if masking is off

	mu sync.Mutex
	// numbers counts masked values in the order shown, since learning masks
	// objects that never are.
	numbers map[string]int
	// unread holds objects to learn from when there first is text to scrub.
	unread []*pipeline.Object
	known  scrubber
}

// NewSecrets hides what mask hides. Given nil, it hides the data of Secrets.
func NewSecrets(mask func(*pipeline.Object) *pipeline.Object) *Secrets {
	if mask == nil {
		mask = defaultMask()
	}
	return &Secrets{mask: mask, numbers: map[string]int{}, known: scrubber{}}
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

// Mask returns obj, which may be nil, as it may be shown.
func (s *Secrets) Mask(obj *pipeline.Object) *pipeline.Object {
	if s = s.orDefault(); s.mask == nil || obj == nil {
		return obj
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	masked := s.mask(obj)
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
		s.LearnObjects(change.Manifest, change.Desired, change.Live, change.Before)
	}
}

// LearnObjects makes Scrub remove the secret values of objects, which may be nil.
func (s *Secrets) LearnObjects(objects ...*pipeline.Object) {
	if s = s.orDefault(); s.mask != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.unread = append(s.unread, objects...)
	}
}

// Scrub returns text without the values that were learnt.
func (s *Secrets) Scrub(text string) string {
	if s = s.orDefault(); s.mask == nil || text == "" {
		return text
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, obj := range s.unread {
		if obj != nil {
			s.read(obj)
		}
	}
	s.unread = nil
	return s.known.scrub(text)
}

func (s *Secrets) read(obj *pipeline.Object) {
	for _, hidden := range pipeline.Differences(obj.Tree(), s.mask(obj).Tree()) {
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
		s.known.add(value)
		if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
			s.known.add(string(decoded))
		}
	case nil, bool:
	default:
		s.known.add(fmt.Sprint(value))
	}
}

// text makes a message from a manifest, a plugin or the cluster fit for one line.
func (v View) text(message string) string { return ui.Safe(v.Secrets.Scrub(message)) }

func defaultMask() func(*pipeline.Object) *pipeline.Object {
	numbers := map[string]int{}
	return func(obj *pipeline.Object) *pipeline.Object {
		if !obj.ID().Is("", "Secret") {
			return obj
		}
		for _, field := range []string{"data", "stringData"} {
			for key, value := range obj.Map(field) {
				if numbers[fmt.Sprint(value)] == 0 {
					numbers[fmt.Sprint(value)] = len(numbers) + 1
				}
				obj = obj.With(pipeline.Path{field, key}, fmt.Sprintf("%s%d)", maskPrefix, numbers[fmt.Sprint(value)]))
			}
		}
		return obj
	}
}
