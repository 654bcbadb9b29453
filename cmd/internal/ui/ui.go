// Package ui writes what a command has to say in kapp's three forms: decorated
// for people, bare rows for pipes, and one JSON object under --json.
package ui

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

// Options are the output flags.
type Options struct {
	TTY     bool // decorate even if the output is no terminal
	Color   bool
	JSON    bool
	Yes     bool
	Columns []string
	// Data reserves stdout for [UI.Data]; all else goes to stderr.
	Data bool
}

// UI is the output of one command. It is safe for concurrent use.
type UI struct {
	Palette

	options   Options
	in        *bufio.Reader
	stdout    io.Writer
	out       io.Writer // stdout, unless that is reserved for data
	stderr    io.Writer
	decorated bool
	echoes    bool // stdin is a terminal

	banner   sync.WaitGroup
	mu       sync.Mutex
	last     element
	document document
	writeErr error
	footer   []string
}

// element is a sort of output. A blank line parts any two, except within a run
// of blocks.
type element int

const (
	nothing element = iota
	paragraph
	block
)

// New returns a UI on the given streams.
func New(stdin io.Reader, stdout, stderr io.Writer, options Options) *UI {
	u := &UI{options: options, in: bufio.NewReader(stdin), stdout: stdout, out: stdout, stderr: stderr}
	if options.Data {
		u.out = stderr
	}
	u.decorated = options.TTY || isTerminal(u.out)
	u.echoes = isTerminal(stdin)
	u.Palette = Palette{Color: options.Color && !options.JSON && wantsColor(obeysANSI(u.out), os.Getenv)}
	return u
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// obeysANSI reports whether stream is a terminal that takes colours and cursor moves.
func obeysANSI(stream any) bool { return isTerminal(stream) && enableANSI(stream.(*os.File)) }

// Live reports whether blocks go to a terminal on which lines can be redrawn.
func (u *UI) Live() bool {
	return !u.options.JSON && obeysANSI(u.out) && os.Getenv("TERM") != "dumb"
}

// ShowsLines reports whether what [UI.Line] and [UI.Progress] are given is printed.
func (u *UI) ShowsLines() bool { return u.decorated || u.options.JSON }

// Size returns the terminal's columns and rows, or 80 by 24 without one.
func (u *UI) Size() (width, height int) {
	if file, ok := u.out.(*os.File); ok {
		if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 && height > 0 {
			return width, height
		}
	}
	return 80, 24
}

// Banner prints a first [UI.Line] whose text takes time to find. It returns at
// once, and other output waits for it.
func (u *UI) Banner(find func() string) {
	if !u.ShowsLines() {
		return
	}
	u.banner.Go(func() {
		text := find()
		u.mu.Lock()
		defer u.mu.Unlock()
		u.addLine(paragraph, text)
	})
}

func (u *UI) lock() {
	u.banner.Wait()
	u.mu.Lock()
}

// Line prints a paragraph of its own. Undecorated output drops it. Like all
// text that may hold colours, it must have been made [Safe] by the caller.
func (u *UI) Line(text string) { u.line(paragraph, text) }

// Linef formats a [UI.Line] and makes it safe.
func (u *UI) Linef(format string, args ...any) { u.Line(SafeLines(fmt.Sprintf(format, args...))) }

// Progress prints a line right below the previous one. Undecorated output
// drops it.
func (u *UI) Progress(text string) {
	if u.options.JSON {
		text += "\n" // in kapp's Lines these, and only these, keep their newline
	}
	u.line(block, text)
}

func (u *UI) line(sort element, text string) {
	u.lock()
	defer u.mu.Unlock()
	u.addLine(sort, text)
}

func (u *UI) addLine(sort element, text string) {
	switch {
	case u.options.JSON:
		u.document.Lines = append(u.document.Lines, text)
	case u.decorated:
		u.write(sort, text+"\n")
	}
}

// Block prints text as it is, decorated or not: a diff, YAML, a log line.
func (u *UI) Block(text string) {
	u.lock()
	defer u.mu.Unlock()
	if u.options.JSON {
		u.document.Blocks = append(u.document.Blocks, text)
		return
	}
	u.write(block, text)
}

// Data writes a command's result to stdout: alone if that is reserved for it, and
// else as a block.
func (u *UI) Data(data []byte) {
	if !u.options.Data {
		u.Block(string(data))
		return
	}
	u.lock()
	defer u.mu.Unlock()
	u.put(u.stdout, string(data))
}

// Notice prints a line on stderr that no form of output drops.
func (u *UI) Notice(text string) {
	u.mu.Lock() // not after the banner: finding that may log
	defer u.mu.Unlock()
	_ = u.above(u.stderr, text+"\n")
}

// Warn prints a warning on stderr, made safe.
func (u *UI) Warn(text string) {
	u.Notice(u.onStderr().Paint(Yellow, "Warning:") + " " + SafeLines(text))
}

// Error prints the error that ends the command, made safe.
func (u *UI) Error(text string) {
	text = SafeLines(text)
	u.lock()
	defer u.mu.Unlock()
	if u.options.JSON {
		u.document.Lines = append(u.document.Lines, text)
		return
	}
	u.write(paragraph, "")
	_ = u.above(u.stderr, u.onStderr().Paint(Red, text)+"\n")
}

func (u *UI) onStderr() Palette {
	return Palette{Color: u.options.Color && wantsColor(obeysANSI(u.stderr), os.Getenv)}
}

// Fail notes that some output could not be made, for Close to return.
func (u *UI) Fail(err error) {
	u.lock()
	defer u.mu.Unlock()
	u.writeErr = cmp.Or(u.writeErr, err)
}

// Close prints the --json object. It returns the first failure to write, since
// output that went missing must not pass for success.
func (u *UI) Close() error {
	u.lock()
	defer u.mu.Unlock()
	if u.options.JSON {
		u.put(u.stdout, u.document.String())
	}
	return u.writeErr
}

func (u *UI) write(sort element, text string) {
	if u.decorated && u.last != nothing && (u.last != block || sort != block) {
		text = "\n" + text
	}
	u.last = sort
	u.put(u.out, text)
}

func (u *UI) put(w io.Writer, text string) {
	err := u.above(w, text)
	u.writeErr = cmp.Or(u.writeErr, err)
}

// Lines adapts a function that prints one line, such as [UI.Notice], to a writer
// that is given whole lines.
type Lines func(text string)

func (print Lines) Write(data []byte) (int, error) {
	for line := range strings.Lines(string(data)) {
		print(strings.TrimSuffix(line, "\n"))
	}
	return len(data), nil
}
