// Package redact keeps secret values out of what davit shows. A [Redactor] is told
// of objects and values where they enter a run, and is applied where text leaves it.
//
// A gap in a text can tell the value that was there, so short values have rules of their own:
//
//   - In an object, a boolean that is no string is shown. For a value under 4 bytes, so is a longer word or number that
//     holds it, and a count or port in one of Kubernetes' own kinds.
//   - In logs and messages, a value under 6 bytes is shown within a longer word or number. One of 1 or 2 bytes, or of 3 letters,
//     is hidden only in quotes or, unless it is a number, after "key=" or "key:". What the server says about an object
//     loses that object's short values too.
//
// Where a change puts a secret value of 6 bytes or more into a field, the text that it replaces is hidden too. A diff that
// cannot read the Secrets would otherwise show the password from before a rotation.
//
// An app's record says where the values that a source gave stand, and never what they are. If such a field has been edited
// since, and a command has no other way to tell the value, the whole field is hidden.
package redact

import (
	"encoding/base64"
	"fmt"
	"slices"
	"sync"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
	"davit.dev/davit/pipeline/scrub"
)

// inFields is the search in the fields of objects.
var inFields = scrub.Search{Reach: scrub.Everywhere, MidWord: true, Tiny: true}

// A Redactor hides the values of Secrets, the values that it is given, and the fields that mask rules name.
//
// Its zero value is ready, and it is safe for concurrent use. A nil Redactor is one that all nil ones share,
// so that forgetting to set one leaks nothing. It reads what it is told only once there is something to
// show, which in many runs is never.
type Redactor struct {
	// Off makes Mask and Scrub hide nothing.
	Off bool
	// More, if set, tells the Redactor of values that are costly to come by. See [Redactor.LearnMore].
	More func()

	more   sync.Once
	mu     sync.Mutex
	rules  []rule
	places []*place
	// objects has the states of each object. Those from index read on have not given their values yet.
	objects [][]*pipeline.Object
	read    int
	seen    map[*pipeline.Object]bool
	// updates have not been searched for the values that they replace yet.
	updates []*pipeline.Change
	values  scrub.Dictionary
	// foreign are the values that no image may show.
	foreign scrub.Dictionary
	public  publicWords
	// numbers counts the masked values in the order shown.
	numbers map[string]int
}

var shared Redactor

// lock returns the Redactor to use for r, locked.
func (r *Redactor) lock() *Redactor {
	if r == nil {
		r = &shared
	}
	r.mu.Lock()
	return r
}

// LearnMore runs More, once. Mask calls it, and so must whoever shows other text that may quote an object.
func (r *Redactor) LearnMore() {
	if r != nil && r.More != nil {
		r.more.Do(func() {
			if !r.Off {
				r.More()
			}
		})
	}
}

// LearnValues hides these texts wherever they stand.
func (r *Redactor) LearnValues(values ...string) {
	r = r.lock()
	defer r.mu.Unlock()
	for _, value := range values {
		r.values.Add(value, scrub.Everywhere)
	}
}

// LearnForeign is LearnValues for what nobody has meant to publish, such as a CI job's variable. It goes from images too.
func (r *Redactor) LearnForeign(values ...string) {
	r = r.lock()
	defer r.mu.Unlock()
	for _, value := range values {
		r.foreign.Add(value, scrub.Everywhere)
	}
}

// LearnAddresses hides from messages the passwords of the addresses in texts, such as a command's arguments.
func (r *Redactor) LearnAddresses(texts ...string) {
	r = r.lock()
	defer r.mu.Unlock()
	for _, text := range texts {
		r.values.AddPasswords(text)
	}
}

// LearnSecret is LearnValues for the values of a tree, if it is a Secret. The caller may go on changing the tree.
func (r *Redactor) LearnSecret(tree map[string]any) {
	if tree["kind"] != "Secret" {
		return
	}
	secret := pipeline.NewObject(tree, pipeline.Source{})
	values := Values(secret)
	r = r.lock()
	defer r.mu.Unlock()
	// A token's Secret has its namespace as a value.
	r.public.addNames(secret.ID())
	for _, value := range values {
		r.values.Add(value.Plain, scrub.Everywhere)
	}
}

// LearnObjects hides the secret values of objects, and leaves their names, images and keys alone.
func (r *Redactor) LearnObjects(objects ...*pipeline.Object) {
	r = r.lock()
	defer r.mu.Unlock()
	for _, obj := range objects {
		r.learn([]*pipeline.Object{obj})
	}
}

// Learn is LearnObjects for every state of the changes' objects, old and new.
func (r *Redactor) Learn(changes ...*pipeline.Change) {
	r = r.lock()
	defer r.mu.Unlock()
	for _, change := range changes {
		r.learn(statesOf(change))
		if change.Writes() {
			r.updates = append(r.updates, change)
		}
	}
}

// LearnTemplates leaves alone the words that these texts spell out: whoever can read a chart knows them.
func (r *Redactor) LearnTemplates(texts ...string) {
	r = r.lock()
	defer r.mu.Unlock()
	r.public.templates = append(r.public.templates, texts...)
}

func statesOf(change *pipeline.Change) []*pipeline.Object {
	return []*pipeline.Object{change.Manifest, change.Desired, change.Live, change.Before, change.After}
}

func withoutNil(objects []*pipeline.Object) []*pipeline.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(obj *pipeline.Object) bool { return obj == nil })
}

func (r *Redactor) learn(states []*pipeline.Object) {
	states = withoutNil(states)
	if r.seen == nil {
		r.seen = map[*pipeline.Object]bool{}
	}
	before := len(r.seen)
	for _, obj := range states {
		if !r.seen[obj] {
			r.seen[obj] = true
			r.public.objects = append(r.public.objects, obj)
		}
	}
	// States that were each seen alone may still match more rules together.
	if len(r.seen) > before || len(states) > 1 && len(r.rules) > 0 {
		r.objects = append(r.objects, states)
	}
}

// readObjects moves the values of the objects that have come since the last call into the dictionary.
func (r *Redactor) readObjects() {
	for _, states := range r.objects[r.read:] {
		patterns := r.patterns(states)
		for _, obj := range states {
			eachMaskedValue(obj, patterns, r.values.Add)
			for _, place := range r.places {
				place.eachValueIn(obj, func(at pipeline.Path, field, value string) {
					place.found = true
					r.dictionaryFor(at, field).Add(value, scrub.Everywhere)
				})
			}
		}
	}
	r.read = len(r.objects)
	updates := r.updates
	r.updates = nil // reading them searches, and so comes back here
	for _, change := range updates {
		r.readReplaced(change)
	}
}

// dictionaryFor returns the one whose values are hidden in a field.
func (r *Redactor) dictionaryFor(at pipeline.Path, field string) *scrub.Dictionary {
	if isImageAt(at, field) {
		return &r.foreign
	}
	return &r.values
}

// eachMaskedValue visits the texts and numbers of obj that patterns lead to.
func eachMaskedValue(obj *pipeline.Object, patterns []pipeline.Pattern, visit func(string, scrub.Reach)) {
	for _, at := range findAll(patterns, obj) {
		node, _ := obj.Get(at...)
		eachLeaf(at, node, func(_ pipeline.Path, leaf any) {
			if _, isBool := leaf.(bool); isBool || leaf == nil {
				return
			}
			text := fmt.Sprint(leaf)
			if kinds.IsSecret(obj.ID()) && at[0] != "metadata" {
				visit(Plain(obj, at, text), scrub.Everywhere)
				return
			}
			// A rule is about its own fields, so a diff shows an equal value in another one.
			visit(text, scrub.OnlyInText)
			if plain, err := base64.StdEncoding.DecodeString(text); err == nil {
				visit(string(plain), scrub.OnlyInText)
			}
		})
	}
}

// Scrub returns text that others wrote, such as a log or an error, without the values that were learnt and
// without the password of any address.
func (r *Redactor) Scrub(text string) string {
	r = r.lock()
	defer r.mu.Unlock()
	if r.Off || text == "" {
		return text
	}
	found := r.find(text, scrub.Search{Reach: scrub.OnlyInText})
	return append(found, scrub.FindPasswords(text)...).Replace(text, scrubbed)
}

// ScrubAbout is Scrub for what a server or a rule says about objects, which may be nil. It quotes what it was
// given, so the values that stand in them go however short and common they are. Other short values stay, since those
// occur in its own wording. The text may be stored, so Off does not count.
func (r *Redactor) ScrubAbout(text string, objects ...*pipeline.Object) string {
	r = r.lock()
	defer r.mu.Unlock()
	if text == "" {
		return text
	}
	found := append(r.find(text, scrub.Search{Reach: scrub.OnlyInText, Shortest: scrub.ShortestPart}), scrub.FindPasswords(text)...)
	objects = withoutNil(objects)
	patterns := r.patterns(objects)
	var own, counts scrub.Dictionary
	for _, obj := range objects {
		eachMaskedValue(obj, patterns, own.Add)
		for _, value := range r.shortValuesIn(obj) {
			if scrub.IsCount(value) {
				counts.Add(value, scrub.OnlyInText)
			} else {
				own.Add(value, scrub.OnlyInText)
			}
		}
	}
	found = append(found, counts.Find(text, scrub.Search{})...)
	return append(found, own.Find(text, scrub.Search{MidWord: true, Tiny: true})...).Replace(text, scrubbed)
}

// shortValuesIn returns those of the known values in an object's strings that other text has by chance.
func (r *Redactor) shortValuesIn(obj *pipeline.Object) (values []string) {
	eachLeaf(nil, obj.Tree(), func(at pipeline.Path, leaf any) {
		text, _ := leaf.(string)
		for _, each := range r.findInField(at, text) {
			if each.End-each.Start < scrub.ShortestPart {
				values = append(values, text[each.Start:each.End])
			}
		}
	})
	return values
}

func scrubbed(string) string { return pipeline.Scrubbed }

// find returns where text has a known value that is no public word.
func (r *Redactor) find(text string, s scrub.Search) scrub.Spans {
	found := r.findForeign(text, s)
	s.Except = r.public.has
	return append(found, r.values.Find(text, s)...)
}

func (r *Redactor) findForeign(text string, s scrub.Search) scrub.Spans {
	r.readObjects()
	s.Except = r.public.hasOutsideImages
	return r.foreign.Find(text, s)
}

// findInField is find for the text of an object's field.
func (r *Redactor) findInField(at pipeline.Path, text string) scrub.Spans {
	switch {
	case isIdentity(at):
		return nil
	case isImageAt(at, text):
		return r.findForeign(text, inFields)
	}
	return r.find(text, inFields)
}

// eachLeaf visits all that is neither a map nor a list, in no order. The path is valid only during the call.
func eachLeaf(at pipeline.Path, node any, visit func(pipeline.Path, any)) {
	switch node := node.(type) {
	case map[string]any:
		for key, field := range node {
			eachLeaf(append(at, key), field, visit)
		}
	case []any:
		for i, item := range node {
			eachLeaf(append(at, i), item, visit)
		}
	default:
		visit(at, node)
	}
}
