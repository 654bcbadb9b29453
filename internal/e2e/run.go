package e2e

import (
	"davit.dev/davit/internal/dev/proxy"
	"davit.dev/davit/internal/dev/tools"
)

// Run runs davit to its end, whatever its exit status.
func (e *Env) Run(args ...string) Result {
	e.t.Helper()
	return e.Command(args...).Run()
}

// DeployArgs writes manifests to app.yaml and returns the arguments that deploy
// it, without asking, as the app "app". A later flag overrides an earlier one.
func (e *Env) DeployArgs(manifests string, flags ...string) []string {
	e.t.Helper()
	return append([]string{"deploy", "-a", "app", "-y", "-f", e.File("app.yaml", manifests)}, flags...)
}

// TryDeploy runs DeployArgs, whatever the exit status.
func (e *Env) TryDeploy(manifests string, flags ...string) Result {
	e.t.Helper()
	return e.Run(e.DeployArgs(manifests, flags...)...)
}

// Deploy runs DeployArgs, which must succeed.
func (e *Env) Deploy(manifests string, flags ...string) Result {
	e.t.Helper()
	return e.TryDeploy(manifests, flags...).OK()
}

// Diff prints the diff of manifests, and must write nothing. It exits 2 if
// there is no change, and 3 if there is.
func (e *Env) Diff(manifests string, flags ...string) Result {
	e.t.Helper()
	return e.TryDeploy(manifests, append([]string{"--diff-run", "--diff-exit-status", "--diff-changes"}, flags...)...).NoWrites()
}

// Delete deletes the app "app", which must succeed.
func (e *Env) Delete(flags ...string) Result {
	e.t.Helper()
	return e.Run(append([]string{"delete", "-a", "app", "-y"}, flags...)...).OK()
}

// Kubectl runs kubectl in NS, around the proxy. It must succeed.
func (e *Env) Kubectl(args ...string) Result {
	e.t.Helper()
	return e.runTool(tools.Kubectl, args)
}

// Helm runs Helm in NS, around the proxy. It must succeed.
func (e *Env) Helm(args ...string) Result {
	e.t.Helper()
	return e.runTool(tools.Helm, args)
}

func (e *Env) runTool(tool tools.Tool, args []string) Result {
	e.t.Helper()
	return e.Program(Need(e.t, tool), args...).Env("KUBECONFIG=" + e.direct).Run().OK()
}

// CutOff runs davit, and kills it once its nth write has reached the server.
// cut is false if it finished with fewer writes.
func (e *Env) CutOff(n int, args ...string) (result Result, cut bool) {
	e.t.Helper()
	injector, reached := proxy.CutOff(n)
	e.Proxy.Inject(injector)
	defer e.Proxy.Inject(nil)
	command := e.Command(args...).Start()
	select {
	case <-reached:
		cut = true
		_ = command.cmd.Process.Kill()
	case <-command.done:
	}
	result = command.Wait()
	e.Eventually("the last write has landed", e.Proxy.Idle)
	return result, cut
}
