// Package surface reads the list of all that a user of kapp can type, for the
// tests that hold davit to it.
package surface

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// Surface is the content of testdata/kapp/surface.txt.
type Surface struct {
	Commands []Command
	// Lists holds the variables, annotations, rules and matchers under those titles.
	Lists map[string][]string
}

// Command is a command that takes no subcommand.
type Command struct {
	// Name is as in "app-change list". Path has, for each of its words, that and its aliases.
	Name  string
	Path  [][]string
	Flags []Flag
}

// Flag is a flag of one command.
type Flag struct {
	Name, Short string
	Default     *string
	// Set names the flags that several commands share, if it is one of them.
	// Prefix is what this command puts before their names.
	Set, Prefix string
}

// Read parses the file at path.
func Read(t testing.TB, path string) Surface {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	surface, sets := Surface{Lists: map[string][]string{}}, map[string][]Flag{}
	for line := range strings.Lines(strings.ReplaceAll(string(text), "\n  ", " ")) {
		title, rest, ok := strings.Cut(line, ": ")
		switch words := strings.Fields(rest); {
		case !ok || title[0] == '#':
		case title[0] == '+':
			surface.Lists[title[1:]] = words
		case title[0] == '@':
			sets[title] = flagsOf(words, title, sets)
		default:
			command := Command{Flags: slices.Concat(flagsOf(words, "", sets), sets["@global"])}
			for names := range strings.FieldsSeq(title) {
				all := strings.Split(names, "|")
				command.Name, command.Path = strings.TrimSpace(command.Name+" "+all[0]), append(command.Path, all)
			}
			surface.Commands = append(surface.Commands, command)
		}
	}
	return surface
}

func flagsOf(words []string, within string, sets map[string][]Flag) (flags []Flag) {
	for _, word := range words {
		if set, prefix, _ := strings.Cut(word, ":"); word[0] == '@' {
			for _, flag := range sets[set] {
				flag.Name, flag.Prefix = prefix+flag.Name, prefix+flag.Prefix
				flags = append(flags, flag)
			}
			continue
		}
		short, long, _ := strings.Cut(word, "--")
		name, value, hasValue := strings.Cut(long, "=")
		flag := Flag{Name: name, Short: strings.Trim(short, "-/"), Set: within}
		if hasValue {
			flag.Default = &value
		}
		flags = append(flags, flag)
	}
	return flags
}
