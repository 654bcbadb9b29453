// Package warning names every kind of warning. Users pass these codes to
// --ignore-warning, so none ever changes. docs/troubleshooting.md explains each.
package warning

import (
	"fmt"

	"davit.dev/davit/pipeline"
)

// All lists the codes, but for those of plugins.
var All []Code

// Code is a kind of warning.
type Code string

func code(name Code) Code {
	All = append(All, name)
	return name
}

// PluginPrefix, followed by a plugin's name, is the code of that plugin's warnings.
const PluginPrefix = "plugin:"

// About the input.
var (
	EmptyInput         = code("empty-input")
	SkippedInput       = code("skipped-input")
	AmbiguousYAML      = code("ambiguous-yaml")
	DuplicateKey       = code("duplicate-key")
	SecretSlip         = code("secret-slip")
	UnknownField       = code("unknown-field")
	MisspeltAnnotation = code("misspelt-annotation")
	UnknownValue       = code("unknown-value")
	RespelledValue     = code("respelled-value")
	CachedChart        = code("cached-chart")
	Kustomize          = code("kustomize")
	HookIgnored        = code("hook-ignored")
)

// About rules.
var (
	Config          = code("config")
	UnusedRule      = code("unused-rule")
	IneffectiveRule = code("ineffective-rule")
	ExcludedChange  = code("excluded-change")
	UnversionedRef  = code("unversioned-ref")
	UnknownFilterOp = code("unknown-filter-op")
)

// About what a plan does to objects.
var (
	Server           = code("server-warning")
	Refused          = code("refused")
	MissingNamespace = code("missing-namespace")
	FixedField       = code("fixed-field")
	ReplicasReset    = code("replicas-reset")
	LargeObject      = code("large-object")
	DeletesContents  = code("deletes-contents")
	LeftAlone        = code("left-alone")
	HookHeld         = code("hook-held")
	NotReady         = code("not-ready")
	CannotList       = code("cannot-list")
	HelmRelease      = code("helm-release")
	HelmValues       = code("helm-values")
	Tracked          = code("tracked")
	HandBack         = code("hand-back")
)

// About what is stored of an app.
var (
	NotRecorded     = code("not-recorded")
	DamagedRecord   = code("damaged-record")
	FailedRevision  = code("failed-revision")
	PartialRevision = code("partial-revision")
	SecretNotStored = code("secret-not-stored")
	NotRolledBack   = code("not-rolled-back")
	GeneratedValue  = code("generated-value")
	DeletesAdopted  = code("deletes-adopted")
	PluginChanged   = code("plugin-changed")
	NeedsPlugin     = code("needs-plugin")
)

// New returns a warning about no object in particular.
func (c Code) New(format string, args ...any) pipeline.Finding {
	return c.About(pipeline.ID{}, format, args...)
}

// About returns a warning about an object that has no file.
func (c Code) About(id pipeline.ID, format string, args ...any) pipeline.Finding {
	return pipeline.Finding{Severity: pipeline.Warning, Code: string(c), ID: id, Message: fmt.Sprintf(format, args...)}
}

// In returns a warning about a line of a file.
func (c Code) In(file string, line int, format string, args ...any) pipeline.Finding {
	finding := c.New(format, args...)
	finding.At = pipeline.Origin{Kind: pipeline.FromFile, File: file, Line: line}
	return finding
}

// At returns a warning about a field, located where that was last set. The path may be nil.
func (c Code) At(obj *pipeline.Object, path pipeline.Path, format string, args ...any) pipeline.Finding {
	finding := obj.Finding(pipeline.Warning, path, fmt.Sprintf(format, args...))
	finding.Code = string(c)
	return finding
}
