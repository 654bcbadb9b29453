package record

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"davit.dev/davit/pipeline"
)

// kapp rewrites a record's data but keeps its annotations, so ours go there.
const (
	deployAnnotation = "davit.dev/deploy"
	rulesAnnotation  = "davit.dev/rules"
)

const (
	// All of an object's annotations share 256 KiB.
	maxStoredRules   = 200 << 10
	maxDeployNote    = 32 << 10
	maxExpandedRules = 64 << 20
)

var errNoLabel = errors.New("labelKey or labelValue is missing")

// Deploy is what davit notes about a change, on the record and on the history object.
type Deploy struct {
	// Change and StartedAt name the change, so that a later one by kapp is noticed.
	Change    string    `json:"change,omitempty"`
	StartedAt time.Time `json:"startedAt"`

	By       string `json:"by,omitempty"`
	Version  string `json:"appVersion,omitempty"`
	Inferred bool   `json:"inferred,omitempty"`
	// Hooks names the plugins whose hooks later commands must run too.
	Hooks map[string][]string `json:"hooks,omitempty"`
	// StepKeys has the keys of each plugin's step, and ChartValues is set if the user gave the chart values.
	// They show what a deploy has forgotten where there is no revision to compare with.
	StepKeys    map[string][]string `json:"stepKeys,omitempty"`
	ChartValues bool                `json:"chartValues,omitempty"`
	// Chart is the chart's name and version, if there was one.
	Chart        string `json:"chart,omitempty"`
	ChartVersion string `json:"chartVersion,omitempty"`
	// Installing is set until a deploy of the app has succeeded, and has not held its install hooks back.
	Installing bool `json:"installing,omitempty"`
	// HooksDue is set once a deploy of a part of the app has changed it without running its hooks.
	HooksDue bool `json:"hooksDue,omitempty"`
	// DeleteHooks tells whether the app has hooks for its delete. It is nil where that is not known.
	DeleteHooks *bool `json:"deleteHooks,omitempty"`
	// PlainHooks is set if objects with a hook's annotations were deployed as ordinary ones.
	PlainHooks bool `json:"plainHooks,omitempty"`
	// PostDelete is set once a delete has got as far as its post-delete hooks.
	PostDelete bool `json:"postDelete,omitempty"`
	// Unready has the keys of the objects that a failed deploy did not see become ready.
	// It is nil where that is not known.
	Unready []string `json:"unready,omitzero"`
	// IdleSince is set if the apply of a plan file failed before its first write, as when a gate held it for too long.
	// It is the change that the plan was made after, so that the file can be applied again.
	IdleSince *string `json:"idleSince,omitempty"`
	// Places maps each Kind.group to the namespaces that may hold objects of it.
	// kapp's record lists kinds and namespaces apart, which cannot tell whether a
	// forbidden list hides anything.
	Places map[string][]string `json:"places,omitempty"`
}

func decodeDeploy(annotations map[string]string) (d Deploy, ok bool) {
	err := json.Unmarshal([]byte(annotations[deployAnnotation]), &d)
	return d, err == nil
}

func (d Deploy) encode() string {
	data, _ := json.Marshal(d) // strings and a current time always marshal
	return string(data)
}

// Deploy returns the note of davit's last deploy, and whether that is still the app's last change.
func (r *Record) Deploy() (d Deploy, current bool) {
	d, ok := decodeDeploy(r.Annotations)
	return d, ok && d.Change == r.Spec.LastChangeName && d.StartedAt.Equal(r.Spec.LastChange.StartedAt)
}

// SetDeploy stores the note for the record's last change.
func (r *Record) SetDeploy(d Deploy) {
	d.Change, d.StartedAt = r.Spec.LastChangeName, r.Spec.LastChange.StartedAt
	if len(d.encode()) > maxDeployNote {
		d.Places, d.Unready = nil, nil
	}
	r.Annotations[deployAnnotation] = d.encode()
}

// Rules is a list of Config documents, packed for an annotation. The zero value holds none.
type Rules string

// PackRules compresses Config documents.
func PackRules(documents []map[string]any) (Rules, error) {
	if len(documents) == 0 {
		return "", nil
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(zip).Encode(documents), zip.Close()); err != nil {
		return "", err
	}
	text := base64.StdEncoding.EncodeToString(packed.Bytes())
	if len(text) > maxStoredRules {
		return "", fmt.Errorf("they take %d KiB compressed, and the app record has room for %d", len(text)>>10, maxStoredRules>>10)
	}
	return Rules(text), nil
}

func (r Rules) expand() ([]byte, error) {
	if r == "" {
		return []byte("[]"), nil
	}
	zip, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader([]byte(r))))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(zip, maxExpandedRules))
}

// Equal compares content: two builds of gzip may pack it differently.
func (r Rules) Equal(other Rules) bool {
	a, errA := r.expand()
	b, errB := other.expand()
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

// Documents unpacks the rules.
func (r Rules) Documents() ([]map[string]any, error) {
	data, err := r.expand()
	if err != nil {
		return nil, fmt.Errorf("annotation %s: %w", rulesAnnotation, err)
	}
	value, err := pipeline.DecodeJSON(data)
	list, ok := value.([]any)
	if err != nil || !ok {
		return nil, fmt.Errorf("annotation %s does not hold a JSON list", rulesAnnotation)
	}
	var documents []map[string]any
	for _, item := range list {
		if document, ok := item.(map[string]any); ok {
			documents = append(documents, document)
		}
	}
	return documents, nil
}

// Rules returns the Config documents of davit's last deploy.
func (r *Record) Rules() Rules { return Rules(r.Annotations[rulesAnnotation]) }

// SetRules stores Config documents.
func (r *Record) SetRules(rules Rules) {
	if rules == "" {
		delete(r.Annotations, rulesAnnotation)
		return
	}
	r.Annotations[rulesAnnotation] = string(rules)
}

// Installed reports whether a deploy of the app has ever succeeded, as far as the record can tell.
func (r *Record) Installed() bool {
	if r.ChangeID() == "" {
		return false
	}
	note, current := r.Deploy()
	return !current || !note.Installing
}
