package helm

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// unrepeatable are the template functions that return something else each time.
var unrepeatable = []string{
	"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes", "randInt", "uuidv4", "shuffle", "now", "ago",
	"genPrivateKey", "genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
	"htpasswd", "bcrypt", "encryptAES",
}

// mayGenerate adds the starts of those that can lead to one of them.
var mayGenerate = append([]string{"tpl", " date", "(date", "|date", "{date", "htmlDate"}, unrepeatable...)

// stored is the JSON in a revision. Its form is part of revision format 2.
type stored struct {
	// Values has each result, by template, function, a hash of the arguments, and the number of the call.
	Values map[string]json.RawMessage `json:"values,omitempty"`
	// Revision is .Release.Revision for as long as the chart and its values have the hash Input.
	Revision int    `json:"revision,omitempty"`
	Input    string `json:"input,omitempty"`
	// Missed is set if the chart looked for Secrets that it then generated.
	Missed *missed `json:"missed,omitempty"`
	// Swaps and Pins keep what a Helm release had made of generated values: see derived.go and pins.go.
	Swaps map[string]string `json:"swaps,omitempty"`
	Pins  []pin             `json:"pins,omitempty"`
}

func (s stored) encode() ([]byte, error) {
	if len(s.Values)+len(s.Pins) == 0 && s.Revision == 0 {
		return nil, nil
	}
	return json.Marshal(s)
}

// generator gives each call of an unrepeatable function the result that it had in the last deploy.
type generator struct {
	regenerate bool
	now        time.Time
	// carried and results have results by template, function and the number of the call, whatever its arguments.
	// A carried one takes the place of a new one.
	carried, results map[string]json.RawMessage
	// derived has each generated text with the result that it comes of. It is nil unless a takeover or Swaps needs it.
	derived map[string]string

	stored
	// frames has the templates that are being rendered, the innermost last.
	frames []frame
	// used has the keys of this render, and renewed the templates and functions that gained one.
	used, renewed map[string]bool
	// skipped has the keys whose results the chart now looks up.
	skipped []string
	notices []string
}

type frame struct {
	template string
	calls    map[string]int
}

// instrument makes each template say when it starts and ends, on its own first and last line. One that
// another includes, as for a checksum, thus gets the same values as on its own.
func (g *generator) instrument(c *chart.Chart) (generates, countsRevisions bool) {
	for _, t := range c.Templates {
		generates = generates || slices.ContainsFunc(mayGenerate, func(name string) bool { return bytes.Contains(t.Data, []byte(name)) })
		countsRevisions = countsRevisions || bytes.Contains(t.Data, []byte(".Revision"))
	}
	c.Templates = slices.Clone(c.Templates) // two aliases of one subchart share them
	for i, t := range c.Templates {
		if marked := *t; !strings.HasPrefix(path.Base(t.Name), "_") {
			marked.Data = fmt.Appendf(nil, "{{enter %q}}%s{{leave}}", path.Join(c.ChartFullPath(), t.Name), t.Data)
			c.Templates[i] = &marked
		}
	}
	for _, sub := range c.Dependencies() {
		subGenerates, subCounts := g.instrument(sub)
		generates, countsRevisions = generates || subGenerates, countsRevisions || subCounts
	}
	return generates, countsRevisions
}

func (g *generator) restore(data []byte) error {
	if data != nil && json.Unmarshal(data, &g.stored) != nil && !g.regenerate {
		return errors.New("the generated values of the last deploy cannot be read: --regenerate makes new ones")
	}
	if g.regenerate && len(g.Values)+len(g.Pins) > 0 {
		g.Values, g.Missed, g.Swaps, g.Pins = nil, nil, nil, nil
		g.notices = append(g.notices, "The chart's random values and certificates are made anew, as --regenerate asks.")
	}
	return nil
}

// revision keeps the number of an unchanged chart, or a template that prints it would never rest.
func (g *generator) revision(next int, input string) int {
	if input != g.Input {
		g.Input, g.Revision = input, max(next, g.Revision+1)
	}
	return g.Revision
}

// inputHash covers a chart, its subcharts and the user's values.
func inputHash(c *chart.Chart, values map[string]any) string {
	parts := []any{values}
	for charts := []*chart.Chart{c}; len(charts) > 0; charts = charts[1:] {
		parts = append(parts, charts[0].Metadata, charts[0].Values)
		for _, f := range slices.Concat(charts[0].Templates, charts[0].Files) {
			parts = append(parts, f.Name, sha256.Sum256(f.Data))
		}
		charts = append(charts, slices.SortedFunc(slices.Values(charts[0].Dependencies()), func(a, b *chart.Chart) int { return strings.Compare(a.Name(), b.Name()) })...)
	}
	return hash(parts)
}

func hash(value any) string {
	text, _ := json.Marshal(value) // templates hold nothing that JSON cannot
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}

func (g *generator) functions() template.FuncMap {
	g.used, g.renewed, g.frames = map[string]bool{}, map[string]bool{}, []frame{{calls: map[string]int{}}}
	g.results = map[string]json.RawMessage{}
	functions := template.FuncMap{
		"enter": func(name string) string {
			g.frames = append(g.frames, frame{name, map[string]int{}})
			return ""
		},
		"leave": func() string {
			g.frames = g.frames[:max(1, len(g.frames)-1)]
			return ""
		},
	}
	// Sprig returns these in a new order each time.
	functions["keys"] = func(dicts ...map[string]any) []string {
		keys := []string{}
		for _, dict := range dicts {
			keys = append(keys, slices.Sorted(maps.Keys(dict))...)
		}
		return keys
	}
	functions["values"] = func(dict map[string]any) []any {
		values := []any{}
		for _, key := range slices.Sorted(maps.Keys(dict)) {
			values = append(values, dict[key])
		}
		return values
	}
	all := sprig.TxtFuncMap()
	if g.derived != nil {
		g.traceDeriving(functions, all)
	}
	all["now"] = func() time.Time { return g.now }
	for _, name := range unrepeatable {
		original := reflect.ValueOf(all[name])
		functions[name] = reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value { return g.call(name, original, args) }).Interface()
	}
	// Sprig formats the present for what is no time, such as Helm 2's .Release.Time.
	orNow := func(date any) any {
		switch date.(type) {
		case time.Time, *time.Time, int, int32, int64:
			return date
		}
		return functions["now"].(func() time.Time)()
	}
	inZone := all["dateInZone"].(func(string, any, string) string)
	functions["dateInZone"] = func(format string, date any, zone string) string { return inZone(format, orNow(date), zone) }
	functions["date_in_zone"] = functions["dateInZone"]
	functions["date"] = func(format string, date any) string { return inZone(format, orNow(date), "Local") }
	functions["htmlDateInZone"] = func(date any, zone string) string { return inZone(time.DateOnly, orNow(date), zone) }
	functions["htmlDate"] = func(date any) string { return inZone(time.DateOnly, orNow(date), "Local") }
	return functions
}

func (g *generator) call(name string, function reflect.Value, args []reflect.Value) []reflect.Value {
	var arguments []any
	for _, arg := range args {
		arguments = append(arguments, arg.Interface())
	}
	current := g.frames[len(g.frames)-1]
	site := current.template + " " + name
	call := site + " " + hash(arguments)
	var key string
	for key == "" || slices.Contains(g.skipped, key) {
		current.calls[call]++
		key = fmt.Sprint(call, " ", current.calls[call])
	}
	current.calls[site]++
	position := fmt.Sprint(site, " ", current.calls[site])
	if c := parseCertificate(certificateOf(g.Values[key]).Cert); !g.used[key] && c != nil && isExpiring(c, g.now) {
		delete(g.Values, key)
		g.notices = append(g.notices, "A certificate of "+current.template+" is made anew: it is in the last third of its life.")
	}
	results := []reflect.Value{{}, reflect.Zero(reflect.TypeFor[error]())}[:function.Type().NumOut()]
	if g.Values[key] == nil {
		result := g.carried[position]
		if result == nil || !fits(name, arguments, result) {
			if results = function.Call(args); len(results) == 2 && !results[1].IsNil() {
				return results
			}
			result, _ = json.Marshal(results[0].Interface()) // a text, a number, a time or a certificate
		}
		if g.Values == nil {
			g.Values = map[string]json.RawMessage{}
		}
		g.Values[key] = result
		if current.calls[call] > 1 && !g.renewed[site] && len(g.skipped) == 0 {
			g.notices = append(g.notices, current.template+" calls "+name+" more often than before. Stored results go by the order of the calls, so check that none has moved.")
		}
		g.renewed[site] = true
	}
	g.used[key], g.results[position] = true, g.Values[key]
	g.note(textOf(g.Values[key]), textOf(g.Values[key]))
	// A new value takes the same way as a stored one, so that a time prints alike in both.
	result := reflect.New(function.Type().Out(0))
	if err := json.Unmarshal(g.Values[key], result.Interface()); err != nil { // the template reports it
		panic("its stored result cannot be read: --regenerate makes a new one")
	}
	results[0] = result.Elem()
	return results
}

// save keeps a value that was not asked for, as when lookup found the password, until its call gives way to another.
func (g *generator) save() stored {
	maps.DeleteFunc(g.Values, func(key string, _ json.RawMessage) bool {
		words := strings.Split(key, " ")
		return !g.used[key] && !slices.Contains(g.skipped, key) && g.renewed[strings.Join(words[:max(0, len(words)-2)], " ")]
	})
	return g.stored
}

func textOf(result json.RawMessage) (text string) {
	_ = json.Unmarshal(result, &text) // or it is a number or a certificate
	return text
}
