package manual

import (
	"regexp"
	"slices"
	"strings"
)

const anyLines = "..."

// generated is the alphabet of the suffixes that Kubernetes makes up.
const generated = `[bcdfghjklmnpqrstvwxz2456789]`

// varying matches what differs from one run to the next.
var varying = regexp.MustCompile(strings.Join([]string{
	`\d{1,2}:\d\d:\d\d[AP]M`,                                  // the time of a progress line
	`\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?(\.\d+)?( ?Z| UTC)?`, // a date
	`\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`,           // a UID
	`\b[0-9a-f]{12,}\b`,                                       // an app's id, a hash
	`\b\d+(\.\d+){3}(:\d+)?\b`,                                // an address
	`\b(\d+(\.\d+)?(ms|[smhd]))+\b`,                           // an age
	`(-` + generated + `{5,10}){1,2}\b`,                       // a generated name
}, "|"))

var padding = regexp.MustCompile(`(\S)[ \t]+`)

// stable drops what may vary, and the padding that varies with it.
func stable(line string) string {
	return strings.TrimRight(padding.ReplaceAllString(varying.ReplaceAllString(line, "*"), "$1 "), " ")
}

// Lines splits output into lines, without the blank ones at its end.
func Lines(output string) []string {
	if output = strings.TrimRight(output, " \t\n"); output == "" {
		return nil
	}
	return strings.Split(output, "\n")
}

// Shows reports whether the lines in a page stand for the output of a run.
func Shows(shown, output []string) bool {
	shown, output = Lines(strings.Join(shown, "\n")), slices.Clone(output)
	for i := range output {
		output[i] = stable(output[i])
	}
	// ends[n] says that the shown lines so far stand for the first n of output.
	ends := make([]bool, len(output)+1)
	ends[0] = true
	for _, line := range shown {
		next, want := make([]bool, len(ends)), stable(line)
		for n := range next {
			if line == anyLines {
				next[n] = ends[n] || n > 0 && next[n-1]
			} else {
				next[n] = n > 0 && ends[n-1] && output[n-1] == want
			}
		}
		ends = next
	}
	return ends[len(output)]
}

var progressLine = regexp.MustCompile(`^\d{1,2}:\d\d:\d\d[AP]M: `)

// Abridge makes output fit for a page: progress, whose order varies, becomes "...".
func Abridge(output []string) []string {
	var lines []string
	for i, line := range output {
		if !progressLine.MatchString(line) {
			lines = append(lines, strings.TrimRight(line, " \t"))
		} else if i == 0 || !progressLine.MatchString(output[i-1]) {
			lines = append(lines, anyLines)
		}
	}
	return lines
}
