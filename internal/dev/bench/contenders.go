package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"davit.dev/davit/internal/dev/tools"
)

// The names of the contenders that targets refer to.
const (
	davitName       = "davit"
	unvalidatedName = "davit --validate=false"
	floorName       = "floor"
	kubectlName     = "kubectl, server-side"
	kappName        = "kapp"
)

// A contender is a way to bring the cluster to a set of objects.
type contender struct {
	name   string
	isPeer bool
	runs   int
	works  []work
	deploy func(ctx context.Context, r *rig, w work, objects []object) (sample, error)
}

func (b *bench) contenders(ctx context.Context) ([]contender, error) {
	davit := func(flags ...string) func(context.Context, *rig, work, []object) (sample, error) {
		return func(ctx context.Context, r *rig, _ work, objects []object) (sample, error) {
			return r.deploy(ctx, "app", stream(objects), flags...)
		}
	}
	all := []contender{
		{name: davitName, runs: b.runs, works: works, deploy: davit()},
		{name: unvalidatedName, runs: b.runs, works: []work{create}, deploy: davit("--validate=false")},
		{name: floorName, runs: b.runs, works: works, deploy: floor},
	}

	// The manifest is in a chart's folder, where the other tools can read it too.
	const manifest = "chart/templates/app.yaml"
	for _, peer := range b.peers {
		var (
			name, path string
			args       []string
			err        error
		)
		switch peer {
		case "kubectl":
			name, args = kubectlName, []string{"apply", "--server-side", "-f", manifest}
			path, err = tools.Kubectl.Path(ctx, os.Stderr)
		case "helm":
			name, args = "Helm", []string{"upgrade", "--install", "app", "./chart"}
			path, err = tools.Helm.Path(ctx, os.Stderr)
		case "kapp":
			name, args = kappName, []string{"deploy", "-a", "app", "-f", manifest, "-y", "--wait=false"}
			if path, err = exec.LookPath("kapp"); err != nil {
				progress("kapp is not on PATH, so it is left out.")
				continue
			}
		default:
			err = fmt.Errorf("there is no peer %q; choose from kubectl, helm and kapp", peer)
		}
		if err != nil {
			return nil, err
		}
		deploy := func(ctx context.Context, r *rig, _ work, objects []object) (sample, error) {
			err := errors.Join(r.write("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}\n"), r.write(manifest, stream(objects)))
			if err != nil {
				return sample{}, err
			}
			return r.command(ctx, path, args...)
		}
		all = append(all, contender{name: name, isPeer: true, runs: cmp.Or(b.peerRuns, b.runs), works: works, deploy: deploy})
	}
	return all, nil
}
