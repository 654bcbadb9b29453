package e2e_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"davit.dev/davit/internal/dev/proxy"
	"davit.dev/davit/internal/e2e"
	"davit.dev/davit/internal/e2e/surface"
)

// trialBook is testdata/kapp/trials.yaml, which explains the fields.
type trialBook struct {
	Files  map[string]string
	Shared []string
	Trials []trial
}

type trial struct {
	Of, App, Run        string
	Given, Then         []string
	Shows, Hides, Inert string
	Hold, Forbid        string
	Requests, Endless   bool
}

const kappPrefix = "kapp.k14s.io/"

func readTrials(t *testing.T) trialBook {
	t.Helper()
	var book trialBook
	text, err := os.ReadFile(e2e.Path(t, "testdata/kapp/trials.yaml"))
	if err := cmp.Or(err, yaml.UnmarshalStrict(text, &book)); err != nil {
		t.Fatal(err)
	}
	return book
}

var bracketed = regexp.MustCompile(`(?:^| )\[(([\w-]+)\S*)\](?: |$)`)

// subject returns the flag, variable, annotation or Config key that is on trial.
func (tr trial) subject() string {
	if found := bracketed.FindStringSubmatch(tr.Run); found != nil {
		return found[2]
	}
	return tr.Of
}

// side returns the command line and app.yaml with or without the subject.
func (tr trial) side(with bool) (line, app string) {
	if with {
		return bracketed.ReplaceAllString(tr.Run, " $1 "), tr.App
	}
	line, app = bracketed.ReplaceAllString(tr.Run, " "), tr.App
	if key, _, _ := strings.Cut(tr.Of, ": "); strings.HasPrefix(key, kappPrefix) {
		app = regexp.MustCompile(regexp.QuoteMeta(key)+`([.:])`).ReplaceAllString(app, "example.test/other$1")
	} else if key != "" {
		app = regexp.MustCompile(`\b`+key+`:`).ReplaceAllString(app, "other:")
	}
	return line, app
}

func TestAllThatKappTakesIsOnTrial(t *testing.T) {
	kapp := surface.Read(t, e2e.Path(t, "testdata/kapp/surface.txt"))
	// TestObjectsBehindAFailingAPIStayTracked runs with and without this one, in a cluster that it may break.
	tried := map[string]bool{"--dangerous-ignore-failing-api-services of @discovery": true}
	// A set of flags is the same code in each command, but each command must pass it on.
	claims := func(command surface.Command, flag surface.Flag) []string {
		own := []string{"--" + strings.TrimPrefix(flag.Name, flag.Prefix) + " of " + cmp.Or(flag.Set, command.Name)}
		if flag.Set == "" || flag.Set == "@global" {
			return own
		}
		return append(own, "any of "+flag.Prefix+flag.Set+" in "+command.Name)
	}
	for _, tr := range readTrials(t).Trials {
		tried[tr.subject()] = strings.Contains(tr.App, tr.Of)
		for _, command := range kapp.Commands {
			i := slices.IndexFunc(command.Flags, func(flag surface.Flag) bool { return "--"+flag.Name == tr.subject() })
			if i >= 0 && regexp.MustCompile(`^([A-Z]\S+ )*`+command.Name+` `).MatchString(tr.Run) {
				for _, claim := range claims(command, command.Flags[i]) {
					tried[claim] = true
				}
			}
		}
	}
	wanted := slices.Concat(kapp.Lists["variables"], kapp.Lists["rules"])
	for _, annotation := range kapp.Lists["annotations"] {
		wanted = append(wanted, kappPrefix+strings.Replace(annotation, "=", ": ", 1))
	}
	for _, command := range kapp.Commands {
		for _, flag := range command.Flags {
			wanted = append(wanted, claims(command, flag)...)
		}
	}
	slices.Sort(wanted)
	for _, subject := range slices.Compact(wanted) {
		if !tried[subject] {
			t.Errorf("no trial of %s", subject)
		}
	}
	if got, want := slices.Sorted(maps.Keys(matchersByName)), slices.Sorted(slices.Values(kapp.Lists["matchers"])); !slices.Equal(got, want) {
		t.Errorf("TestEveryRuleTypeHonoursEveryMatcher tries %v, want %v", got, want)
	}
}

// Each trial runs with and without its subject, so only that can make the difference.
func TestAllThatKappTakesHasItsEffect(t *testing.T) {
	t.Parallel()
	book := readTrials(t)
	env := e2e.New(t)
	far := env.Sibling(t).NS
	t.Run("reading", func(t *testing.T) {
		t.Parallel()
		shared := trialBench{env.Sibling(t), t, book.Files, far}
		shared.layOut("")
		shared.prepare(book.Shared)
		for _, tr := range book.Trials {
			if tr.Given == nil {
				shared.try(tr, func() trialBench { return shared })
			}
		}
	})
	for _, tr := range book.Trials {
		if tr.Given != nil {
			t.Run(tr.subject(), func(t *testing.T) {
				t.Parallel()
				trialBench{t: t}.try(tr, func() trialBench { return trialBench{env.Sibling(t), t, book.Files, far} })
			})
		}
	}
}

// A trialBench is the namespace in which a trial runs.
type trialBench struct {
	*e2e.Env
	t     *testing.T
	files map[string]string
	far   string
}

func (b trialBench) try(tr trial, bench func() trialBench) {
	first := bench()
	pattern := regexp.MustCompile("(?m)" + first.expand(cmp.Or(tr.Shows, tr.Hides, tr.Inert, "a^")))
	with := tr.Hides == ""
	report := func(with bool, verdict, seen string) {
		b.t.Errorf("%s\nwith %s=%v, what was seen %s %s:\n%s", tr.Run, tr.subject(), with, verdict, pattern, seen)
	}
	seen, took := first.observe(tr, with, func(requests string, _ time.Duration) bool { return pattern.MatchString(requests) })
	if !pattern.MatchString(seen) {
		report(with, "does not match", seen)
	}
	// The side that is not to match gets twice the time that the other has needed.
	second := bench()
	seen, _ = second.observe(tr, !with, func(_ string, spent time.Duration) bool { return spent > max(2*took, time.Second) })
	if matches := pattern.MatchString(strings.ReplaceAll(seen, second.NS, first.NS)); matches && tr.Inert == "" {
		report(!with, "matches too", seen)
	} else if !matches && tr.Inert != "" {
		report(!with, "does not match", seen)
	}
}

// observe runs one side of a trial. An endless one is killed once it has done enough.
func (b trialBench) observe(tr trial, with bool, enough func(requests string, spent time.Duration) bool) (seen string, took time.Duration) {
	line, app := tr.side(with)
	b.layOut(app)
	b.prepare(tr.Given)
	b.Proxy.Inject(func(r proxy.Request) proxy.Fault {
		if tr.Hold != "" && tr.Hold == r.Verb+" "+r.Resource {
			time.Sleep(time.Second)
		}
		if tr.Forbid != "" && tr.Forbid == r.Verb+" "+r.Resource {
			return proxy.Forbid
		}
		return proxy.None
	})
	defer b.Proxy.Inject(nil)

	before, started := len(b.Proxy.Requests()), time.Now()
	command := b.command(line).Start()
	if tr.Endless {
		b.Eventually("the run has done enough", func() bool {
			return command.Ended() || enough(b.Proxy.Requests()[before:].String(), time.Since(started))
		})
		command.Kill()
	}
	result := command.Wait()
	if took = time.Since(started); tr.Given == nil {
		result.NoWrites()
	}
	if tr.Requests {
		held := result.Requests.Where(func(r proxy.Request) bool { return tr.Hold == r.Verb+" "+r.Resource && !r.DryRun })
		if len(held) > 1 && held[1].Time.Sub(held[0].Time) >= time.Second {
			seen = "one after the other\n"
		}
		return seen + result.Requests.String(), took
	}
	seen = fmt.Sprintf("%sexit %d\n", result.Output(), result.Code)
	for _, step := range tr.Then {
		seen += b.look(step) + "\n"
	}
	return seen, took
}

// layOut makes a fresh folder with the files, and a kubeconfig that is told from the usual one by its namespaces.
func (b trialBench) layOut(app string) {
	b.Dir = b.t.TempDir()
	b.File("app.yaml", b.expand(app))
	for name, text := range b.files {
		b.File(name, b.expand(text))
	}
	config, err := clientcmd.LoadFromFile(b.Kubeconfig)
	if err != nil {
		b.t.Fatal(err)
	}
	current := config.Contexts[config.CurrentContext]
	config.Contexts["second"] = current.DeepCopy()
	current.Namespace, config.Contexts["second"].Namespace = "elsewhere", "second"
	if err := clientcmd.WriteToFile(*config, filepath.Join(b.Dir, "other.kubeconfig")); err != nil {
		b.t.Fatal(err)
	}
}

func (b trialBench) expand(text string) string {
	return b.Expand(strings.ReplaceAll(text, "$FAR", b.far))
}

func (b trialBench) command(line string) *e2e.Command {
	words := strings.Fields(b.expand(line))
	for i, word := range words {
		if start, file, ok := strings.Cut(word, "=<"); ok {
			words[i] = start + "=" + b.ReadFile(file)
		}
	}
	first := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") })
	return b.Command(words[first:]...).Env(words[:first]...)
}

func (b trialBench) prepare(steps []string) {
	for _, step := range steps {
		verb, rest, _ := strings.Cut(step, " ")
		switch ref, argument, _ := strings.Cut(rest, " "); verb {
		case "create":
			b.Apply(b.ReadFile(ref))
		case "await":
			b.Eventually(ref+" exists", func() bool { return b.Exists(ref) })
		case "patch":
			b.Patch(ref, argument)
		case "status":
			b.Patch(ref, argument, "status")
		case "mark":
			id := b.Field("cm/one", `.metadata.labels.kapp\.k14s\.io/app`)
			b.Patch(ref, `metadata: {labels: {kapp.k14s.io/app: "`+id+`"}}`)
		default:
			b.command(step).Run().OK()
		}
	}
}

func (b trialBench) look(step string) string {
	switch verb, name, _ := strings.Cut(step, " "); verb {
	case "get":
		text, _ := json.Marshal(b.Find(name))
		return name + " is " + string(text)
	case "cat":
		text, _ := os.ReadFile(filepath.Join(b.Dir, name))
		return fmt.Sprintf("%s holds %.100q", name, text)
	}
	return b.command(step).Run().Output()
}
