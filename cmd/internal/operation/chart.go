package operation

import (
	"context"
	"fmt"
	"slices"

	"davit.dev/davit/builtin/helm"
	"davit.dev/davit/engine"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
)

// readRelease renders the chart, or else looks for the Helm release that the user has named.
// namespace is the deploy's, before any mapping.
func (r *sourceReader) readRelease(ctx context.Context, stageEnv pipeline.Env, name, namespace string) parseResult {
	if r.Chart.Ref == "" {
		return parse(ctx, stageEnv, helm.Takeover{ReleaseName: name, Namespace: namespace})
	}
	parser := &helm.Parser{
		Chart: r.Chart, Stdin: r.env.Stdin, Charts: r.Charts,
		ReleaseName: name, Namespace: namespace, KubeVersion: r.KubeVersion, APIVersions: r.APIVersions,
	}
	parser.SOPS = r.SOPS
	return parse(ctx, stageEnv, parser)
}

// Values returns the user's values of a revision, or of the newest if number is zero, as YAML.
func Values(ctx context.Context, env Env, target engine.Target, number int) ([]byte, error) {
	history, err := env.Client.OpenHistory(ctx, target)
	if err != nil {
		return nil, err
	}
	if count := len(history.Revisions); number == 0 && count > 0 {
		number = history.Revisions[count-1].Number
	}
	content, err := history.Read(ctx, number)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(history.Revisions, func(r engine.Revision) bool { return r.Number == number && !r.Succeeded }) {
		env.Warn(warning.FailedRevision.New("revision %d failed; history lists the others, whose values --to prints", number))
	}
	if content.State.Chart.Name == "" {
		return nil, fmt.Errorf("revision %d of app '%s' has no values: it is of no chart, or an older davit stored it", number, target.App)
	}
	return helm.ValuesYAML(content.State)
}

// withPresentValues returns a revision with the values that its chart generated as they are now, and adds what
// there is to say of that to the request.
func withPresentValues(
	ctx context.Context, env Env, app *engine.Opened, revision engine.Stored, request *engine.Deploy,
) (engine.Stored, error) {
	report := func(finding pipeline.Finding) { request.Findings = append(request.Findings, finding) }
	restored, err := helm.Restore(ctx, &pipeline.Env{Site: app, OnFinding: report}, revision.Header.Number)
	env.Secrets.LearnValues(restored.Secrets...)
	request.Notices = append(request.Notices, restored.Notices...)
	content := *revision.Content
	content.Objects, content.Generated = restored.Objects, restored.State.Generated
	revision.Content = &content
	return revision, err
}
