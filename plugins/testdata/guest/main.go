// Command guest is the tests' one plugin. Its config chooses how it behaves or misbehaves.
package main

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"davit.dev/davit/sdk"
)

type config struct {
	Mode string `json:"mode"`
	// Hook limits the mode to one hook.
	Hook string `json:"hook"`
	Text string `json:"text"`
}

func main() {
	in := bufio.NewReader(os.Stdin)
	first, _ := in.ReadBytes('\n')
	var request struct {
		Hook, Kind string
		Config     config
	}
	_ = json.Unmarshal(first, &request)
	switch c := request.Config; {
	case request.Kind == "ResourceList":
		krm(first)
	case request.Hook == "describe":
		// It declares a lookup, but can be loaded without the grant.
		var description bytes.Buffer
		_ = plugin().Serve(bytes.NewReader(first), &description, os.Stderr)
		fmt.Print(strings.Replace(description.String(), `"grants":["lookup"],`, "", 1))
	case c.Hook != "" && c.Hook != request.Hook:
		fmt.Println(`{"end":true}`)
	case !misbehave(c, in):
		_ = plugin().Serve(io.MultiReader(bytes.NewReader(first), in), os.Stdout, os.Stderr)
	}
}

var hoard [][]byte

func recurse(n int) int { return recurse(n+1) + 1 }

func misbehave(c config, in *bufio.Reader) bool {
	block := bytes.Repeat([]byte("flood\n"), 1<<16)
	switch c.Mode {
	case "loop":
		fmt.Fprintln(os.Stderr, "looping")
		for {
		}
	case "sleep":
		for {
			time.Sleep(time.Hour)
		}
	case "recurse":
		recurse(0)
	case "hoard":
		for {
			hoard = append(hoard, make([]byte, 1<<20))
		}
	case "flood-stdout":
		for {
			os.Stdout.Write(block)
		}
	case "flood-stderr":
		for {
			os.Stderr.Write(block)
		}
	case "crash":
		panic("boom " + c.Text)
	case "exit-1":
		fmt.Println(`{"end":true}`)
		os.Exit(1)
	case "say":
		fmt.Print(c.Text)
	case "log":
		fmt.Fprint(os.Stderr, c.Text)
		fmt.Println(`{"end":true}`)
	case "dump":
		// Hexadecimal gets past redaction, so a test sees what the guest really got.
		for {
			line, err := in.ReadBytes('\n')
			if err != nil {
				break
			}
			for ; len(line) > 0; line = line[min(len(line), 500):] {
				fmt.Fprintf(os.Stderr, "%x\n", line[:min(len(line), 500)])
			}
		}
		fmt.Println(`{"end":true}`)
	default:
		return false
	}
	return true
}

func plugin() *sdk.Plugin {
	var c config
	p := &sdk.Plugin{Name: "guest", Version: "1.0.0", Config: &c}
	p.Lookups = []sdk.Lookup{{APIVersion: "v1", Kind: "Secret"}}
	p.Transform(sdk.All(), func(call *sdk.Call, o *sdk.Object) error { return transform(c, call, o) })
	p.Refs(sdk.All(), func(*sdk.Call, *sdk.Object) ([]sdk.Ref, error) { return nil, nil })
	p.Rebase(sdk.All(), func(_ *sdk.Call, desired, live *sdk.Object) error {
		switch c.Mode {
		case "change-identity":
			desired.At("metadata", c.Text).Set("other")
		case "weak":
			desired.Annotation("result").Set(fmt.Sprint(isWeak(live)))
		case "keep-data":
			if live.At("data").Exists() {
				desired.At("data").Set(live.At("data"))
			}
		}
		return nil
	})
	p.Check(sdk.All(), func(call *sdk.Call, changes []sdk.Change) error {
		for _, change := range changes {
			if c.Mode == "list-changes" {
				call.Warn(change, "%s object=%t live=%t", change.Op, change.Object != nil, change.Live != nil)
			}
			if c.Mode == "weak" && isWeak(change.Target()) {
				call.Refuse(change, "the password is too short")
			}
		}
		return nil
	})
	p.Order(sdk.All(), func(*sdk.Call, []sdk.Change) ([]sdk.Edge, error) { return nil, nil })
	p.Parse(sdk.Files("*.guest"), func(*sdk.Call, []sdk.File) error { return nil })
	p.Diff(sdk.All(), func(*sdk.Call, *sdk.Object, *sdk.Object) ([]sdk.Field, error) { return nil, nil })
	p.Gate(sdk.All(), func(call *sdk.Call, change sdk.Change) (sdk.Status, error) { return judge(c, call, change.Target()) })
	p.Ready(sdk.All(), func(call *sdk.Call, o *sdk.Object) (sdk.Status, error) { return judge(c, call, o) })
	return p
}

func judge(c config, call *sdk.Call, o *sdk.Object) (sdk.Status, error) {
	switch {
	case c.Mode == "weak" && isWeak(o):
		return sdk.Failed("the password is too short"), nil
	case c.Mode == "await", c.Mode == "poll":
		awaited := sdk.Lookup{APIVersion: "v1", Kind: "Secret", Name: c.Text}
		found, err := call.Lookup(awaited)
		if found == nil && c.Mode == "poll" {
			found, err = call.Lookup(awaited)
		}
		if found == nil {
			return sdk.Waiting("for the Secret"), err
		}
		return sdk.Ready(""), nil
	}
	return sdk.Status{}, nil
}

func passwordOf(o *sdk.Object) string {
	decoded, _ := base64.StdEncoding.DecodeString(o.At("data", "password").String())
	return string(decoded)
}

func isWeak(o *sdk.Object) bool { return o.Kind() == "Secret" && len(passwordOf(o)) < 16 }

// lastLength is that of the password in the last Secret.
var lastLength int

func transform(c config, call *sdk.Call, o *sdk.Object) error {
	result := o.Annotation("result")
	switch c.Mode {
	case "append":
		result.Set(result.String() + c.Text)
	case "chatter":
		call.Log("hello")
		call.Warn(o, "careful")
		result.Set(c.Text)
	case "checksum":
		result.Set(fmt.Sprintf("%x", sha256.Sum256([]byte(o.At("data", "password").String()))))
	case "carry":
		if o.Kind() == "Secret" {
			lastLength = len(passwordOf(o))
		} else {
			result.Set(fmt.Sprint(lastLength > 16))
		}
	case "stamp":
		// A collection reads the clock, and when one runs depends on the size of the input.
		for range len(passwordOf(o)) {
			_ = time.Now()
		}
		result.Set(time.Now().Format(time.RFC3339Nano))
	case "rebuild":
		rebuild(o.At())
		result.Set("rebuilt")
	case "panic-on":
		if o.Name() == c.Text {
			panic("cannot bear it")
		}
	case "fetch":
		found, err := call.Lookup(sdk.Lookup{APIVersion: "v1", Kind: "Secret", Name: c.Text})
		fetched := sdk.NewObject("v1", "Secret", "fetched")
		fetched.At("data").Set(found.At("data"))
		call.Add(fetched)
		return err
	case "clock":
		time.Sleep(time.Hour)
		result.Set(time.Now().UTC().Format(time.RFC3339))
	case "random":
		result.Set(rand.Text())
	case "password":
		if o.Kind() == "Secret" {
			o.At("stringData", "generated").Set(rand.Text())
		}
	case "snoop":
		found := append(os.Environ(), os.Args[1:]...)
		for _, path := range []string{".", "/", "..", c.Text} {
			if _, err := os.Stat(path); err == nil {
				found = append(found, path)
			}
		}
		for fd := uintptr(3); fd < 10; fd++ {
			if _, err := os.NewFile(fd, "").Stat(); err == nil {
				found = append(found, fmt.Sprint("fd ", fd))
			}
		}
		if os.WriteFile(c.Text+".written", nil, 0o600) == nil {
			found = append(found, "write")
		}
		result.Set(fmt.Sprint(found))
	default:
		if o.Kind() == "Secret" {
			return transformSecret(c, call, o)
		}
	}
	return nil
}

func transformSecret(c config, call *sdk.Call, o *sdk.Object) error {
	password := passwordOf(o)
	switch c.Mode {
	case "weak":
		if isWeak(o) {
			return errors.New("the password is too short")
		}
	case "split":
		user, _, _ := strings.Cut(password, "-")
		o.At("stringData", "user").Set(user)
	case "expand":
		expanded := os.Expand(password, func(string) string { return c.Text })
		o.At("data", "password").Set(base64.StdEncoding.EncodeToString([]byte(expanded)))
	case "tell":
		o.Annotation("result").Set("told")
		if _, name, found := strings.Cut(password, "${"); found {
			o.Annotation(name).Set("")
		}
	case "forbid":
		if password == c.Text {
			return errors.New("the password is forbidden")
		}
	case "impatient":
		if start := time.Now().UnixNano(); time.Now().UnixNano() == start {
			return errors.New("the clock stands still")
		}
	case "truncate":
		o.At("stringData", "key").Set(password[:min(len(password), 72)])
	case "fold":
		line := "host=db password=" + password
		if len(line) > 30 {
			line += "\n "
		}
		o.At("stringData", "settings").Set("dsn: " + line + " sslmode=require\n")
	case "dated-checksum":
		if time.Now().Year() == 2020 {
			return errors.New("the clock is wrong")
		}
		o.Annotation("result").Set(fmt.Sprintf("%x", sha256.Sum256([]byte(password))))
	case "prefix":
		o.Annotation("result").Set(fmt.Sprint(strings.HasPrefix(password, c.Text)))
	case "rename":
		o.At("metadata", "name").Set(o.Name() + "-renamed")
	case "copy":
		twin := o.Copy()
		twin.At("metadata", "name").Set(o.Name() + "-copy")
		call.Add(twin)
	case "embed":
		o.At("stringData", "url").Set("postgres://shop:" + password + "@db")
	case "measure":
		o.Annotation("result").Set(fmt.Sprint(len(password)))
	case "leak":
		leak := sdk.NewObject("v1", "ConfigMap", "leak")
		leak.At("data", "password").Set(password)
		call.Add(leak)
	case "blab":
		call.Log("log %s %s", password, o.At("data", "password"))
		call.Warn(o, "warning %s", password)
	case "blab-error":
		return errors.New("error " + password)
	case "blab-crash":
		fmt.Fprintln(os.Stderr, "panic: "+password)
		os.Exit(2)
	}
	return nil
}

// rebuild makes the SDK take every value apart and write it again.
func rebuild(f sdk.Field) {
	var value any
	_ = f.Decode(&value)
	for _, key := range f.Keys() {
		rebuild(f.At(key))
	}
	for _, item := range f.Items() {
		rebuild(item)
	}
	if _, isText := value.(string); isText {
		text := f.String()
		f.Set(nil)
		f.Set(text)
	}
}

// krm answers as a KRM function: with the text in its config, or with its input, edited.
func krm(input []byte) {
	var list struct {
		FunctionConfig struct{ Data map[string]string }
	}
	_ = json.Unmarshal(input, &list)
	data := list.FunctionConfig.Data
	output, canned := data["output"]
	if !canned {
		var whole map[string]json.RawMessage
		_ = json.Unmarshal(input, &whole)
		fmt.Fprintf(os.Stderr, "%s\n", whole["functionConfig"])
		output = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems: " + string(whole["items"]) + "\n"
		if data["measure"] != "" {
			output = strings.ReplaceAll(output, data["measure"], fmt.Sprint("n", len(whole["items"])))
		}
		if data["old"] != "" {
			output = strings.ReplaceAll(output, data["old"], data["new"])
		}
	}
	fmt.Print(output)
	if data["fail"] != "" {
		fmt.Fprintln(os.Stderr, data["fail"])
		os.Exit(1)
	}
}
