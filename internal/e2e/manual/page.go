// Package manual reads the examples in the manual's pages, so that a test can run
// them and keep their output current. Three marks make an example:
//
//	```yaml file=app.yaml    the block is written to that file
//	```console test          each "$ " line is run; the lines below it are its output
//	<!-- run: COMMAND -->    a step that the reader does not see
//
// In output, a line that is just "..." stands for any lines.
package manual

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Page is a Markdown file.
type Page struct {
	// Steps are to be carried out in order.
	Steps []*Step
	// Quoted holds the lines of shell in blocks that are not run.
	Quoted []Line
	// Prose holds the lines outside of blocks.
	Prose []Line

	lines []string
}

// Line is text with the number, from 1, of the line on which it starts.
type Line struct {
	Number int
	Text   string
}

// Step writes Text to File or, without a File, runs it.
type Step struct {
	Line
	File   string
	Hidden bool
	// Output is what the page shows. [Page.String] follows changes to it.
	Output []string

	// The page's lines[from:to] hold the output, each after margin.
	from, to int
	margin   string
}

var opening = regexp.MustCompile("^( *)(```+)([^`]*)$")

// Parse reads a page.
func Parse(text string) (*Page, error) {
	p := &Page{lines: strings.Split(text, "\n")}
	for i := 0; i < len(p.lines); i++ {
		rest := p.lines[i:]
		if fence := opening.FindStringSubmatch(rest[0]); fence != nil {
			length := slices.IndexFunc(rest[1:], func(line string) bool { return strings.TrimSpace(line) == fence[2] })
			if length < 0 {
				return nil, fmt.Errorf("line %d: the block never ends", i+1)
			}
			if err := p.addBlock(i+1, i+1+length, fence[1], strings.Fields(fence[3])); err != nil {
				return nil, err
			}
			i += length + 1
		} else if strings.HasPrefix(strings.TrimSpace(rest[0]), "<!-- run:") {
			command, _, closed := strings.Cut(strings.Join(rest, "\n"), "-->")
			if !closed {
				return nil, fmt.Errorf("line %d: the comment never ends", i+1)
			}
			_, script, _ := strings.Cut(command, "run:")
			p.Steps = append(p.Steps, &Step{Line: Line{i + 1, strings.TrimSpace(script)}, Hidden: true})
			i += strings.Count(command, "\n")
		} else {
			p.Prose = append(p.Prose, Line{i + 1, rest[0]})
		}
	}
	return p, nil
}

func (p *Page) addBlock(from, to int, margin string, words []string) error {
	line := func(i int) string { return strings.TrimPrefix(p.lines[i], margin) }
	// command returns the text at line i with its continuations, and the line after it.
	command := func(i int) (Line, int) {
		text := Line{i + 1, strings.TrimPrefix(line(i), "$ ")}
		for i++; i < to && strings.HasSuffix(text.Text, `\`); i++ {
			text.Text += "\n" + line(i)
		}
		return text, i
	}
	language, mark := "", ""
	if len(words) > 0 {
		language, mark = words[0], strings.Join(words[1:], " ")
	}
	switch file, isFile := strings.CutPrefix(mark, "file="); {
	case isFile:
		step := &Step{Line: Line{Number: from}, File: file}
		for i := from; i < to; i++ {
			step.Text += line(i) + "\n"
		}
		p.Steps = append(p.Steps, step)
	case mark == "test":
		for i := from; i < to; {
			if !strings.HasPrefix(line(i), "$ ") {
				return fmt.Errorf(`line %d: a tested block starts with "$ "`, i+1)
			}
			step := &Step{margin: margin}
			step.Line, step.from = command(i)
			for i = step.from; i < to && !strings.HasPrefix(line(i), "$ "); i++ {
				step.Output = append(step.Output, line(i))
			}
			step.to, p.Steps = i, append(p.Steps, step)
		}
	case mark != "":
		return fmt.Errorf(`line %d: unknown mark %q: use "test" or "file=NAME"`, from, mark)
	case slices.Contains([]string{"sh", "bash", "shell", "console", "yaml"}, language):
		for i := from; i < to; {
			isOutput := language == "console" && !strings.HasPrefix(line(i), "$ ")
			var text Line
			if text, i = command(i); !isOutput {
				p.Quoted = append(p.Quoted, text)
			}
		}
	}
	return nil
}

// String returns the page with the steps' present Output.
func (p *Page) String() string {
	var lines []string
	done := 0
	for _, step := range p.Steps {
		if step.to > 0 {
			lines, done = append(lines, p.lines[done:step.from]...), step.to
			for _, line := range step.Output {
				lines = append(lines, strings.TrimRight(step.margin+line, " "))
			}
		}
	}
	return strings.Join(append(lines, p.lines[done:]...), "\n")
}
