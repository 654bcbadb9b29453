package cli

import (
	"fmt"
	"regexp"
	"strings"

	"davit.dev/davit/engine"
)

// rollbackCommand returns the command that undoes a failed run, or "" if there is no way back.
func rollbackCommand(program string, cluster *clusterFlags, result *engine.Result) string {
	if result.RollbackRevision == 0 {
		return ""
	}
	app := result.Plan.App
	command := fmt.Sprintf("%s rollback -a %s -n %s --to %d", program, app.Name, app.Namespace, result.RollbackRevision)
	// Pasted without these, it could reach another cluster, or act as someone else.
	for _, flag := range [][2]string{
		{"kubeconfig", cluster.path}, {"context", cluster.overrides.CurrentContext},
		{"cluster", cluster.overrides.Context.Cluster}, {"server", cluster.overrides.ClusterInfo.Server},
		{"user", cluster.overrides.Context.AuthInfo}, {"as", cluster.overrides.AuthInfo.Impersonate},
	} {
		if flag[1] != "" {
			command += " --" + flag[0] + " " + shellWord(flag[1])
		}
	}
	for _, group := range cluster.overrides.AuthInfo.ImpersonateGroups {
		command += " --as-group " + shellWord(group)
	}
	if cluster.inline != "" {
		command += " --kubeconfig-yaml ..." // It holds credentials.
	}
	return command
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
