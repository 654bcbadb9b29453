package cli

import (
	"bytes"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/cmd/internal/kapp"
	"davit.dev/davit/cmd/internal/report"
	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
	"davit.dev/davit/pipeline/parallel"
)

// output is where a command prints.
type output struct {
	*ui.UI
	view    report.View
	dialect dialect
	secrets redact.Redactor
	// format is the value of -o, or "" for tables and lines.
	format string

	dataOnly bool // the command has that trait
	quiet    bool // leave out "Succeeded"
	printed  bool // -o json has its document
	// warned has the messages of the findings that were shown.
	warned sync.Map
	// later has the warnings that came as events, one at a time, for the document of the run.
	later []pipeline.Finding
}

// open chooses the dialect, by the program's name.
func (o *output) open(program string, streams *ui.UI) {
	o.UI = streams
	o.view = report.View{Palette: streams.Palette, Secrets: &o.secrets}
	if streams.Live() {
		o.view.Width, _ = streams.Size()
	}
	o.dialect = davitDialect{streams, o.view}
	if program == asKapp {
		o.dialect = kapp.Dialect{UI: streams, View: o.view}
	}
}

// addFlag gives a command -o.
func (o *output) addFlag(cmd *cobra.Command, formats ...string) {
	addFlags(cmd, outputFlagGroup, func(set *pflag.FlagSet) {
		set.VarP(oneOf(&o.format, formats...), "output", "o", "Print the result alone on stdout, in this `format`: "+strings.Join(formats, ", "))
	})
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
}

// Table prints a table with the columns that the dialect has.
func (o *output) Table(table ui.Table) error { return o.dialect.Table(table) }

// list prints a command's result: the document under -o json, and else the table.
func (o *output) list(document any, table ui.Table) error {
	if o.format == "" {
		return o.Table(table)
	}
	o.printJSON(document)
	return nil
}

// printJSON prints the command's one document.
func (o *output) printJSON(document any) {
	var text bytes.Buffer
	if err := report.WriteJSON(&text, document); err != nil {
		o.Fail(err)
		return
	}
	o.printed = true
	o.Data(text.Bytes())
}

// warn prints the warnings among findings; the errors end the command.
func (o *output) warn(findings ...pipeline.Finding) {
	for _, finding := range findings {
		if finding.Severity != pipeline.Error {
			o.warned.Store(finding.Message, true)
			o.Notice(o.view.Finding(finding))
		}
	}
}

// hasWarned reports whether a finding was shown that starts with text. That of a typo says more than the server.
func (o *output) hasWarned(text string) bool {
	for message := range o.warned.Range {
		if strings.HasPrefix(message.(string), text) {
			return true
		}
	}
	return false
}

// scrub removes from text the secret values that the command has seen.
func (o *output) scrub(text string) string { return o.view.Secrets.Scrub(text) }

// errorText returns the error of a document, or "" for none.
func (o *output) errorText(err error) string {
	if err == nil {
		return ""
	}
	o.secrets.LearnMore()
	return o.scrub(err.Error())
}

// printRaw prints objects with their real values: as YAML documents or, under
// -o json, as one List.
func printRaw(out *output, objects []*pipeline.Object) error {
	if out.format != "json" {
		document := func(obj *pipeline.Object) []byte { return append([]byte("---\n"), manifest.YAML(obj.Tree())...) }
		for _, text := range parallel.Map(objects, document) {
			out.Data(text)
		}
		return nil
	}
	items := mapped(objects, func(obj *pipeline.Object) any { return obj.Tree() })
	text, err := manifest.JSON(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	if err != nil {
		return err
	}
	out.Data(text)
	return nil
}
