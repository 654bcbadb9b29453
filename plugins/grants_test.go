package plugins_test

import (
	"encoding/hex"
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins"
	"davit.dev/davit/sdk/abi"
)

const (
	canary       = "canary-7f3a"
	canaryBase64 = "Y2FuYXJ5LTdmM2E="
	secret       = `
apiVersion: v1
kind: Secret
metadata:
  name: db
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"data":{"old":"Y2FuYXJ5LW9sZA=="}}'
    note: it is canary-7f3a
data: {password: Y2FuYXJ5LTdmM2E=, binary: /wD+}
stringData: {token: canary-plain}
`
)

// dumped returns the input that the guest's "dump" mode logged.
func (r *rig) dumped() string {
	var text strings.Builder
	for _, match := range regexp.MustCompile(`(?m)guest: ([0-9a-f]+)$`).FindAllStringSubmatch(r.log.String(), -1) {
		text.Write(must(hex.DecodeString(match[1]))(r.t))
	}
	return text.String()
}

func TestNoHookSeesSecretValuesWithoutTheGrant(t *testing.T) {
	for _, hook := range []string{abi.Transform, abi.Refs, abi.Rebase, abi.Check, abi.Order, abi.Ready} {
		r := newRig(t)
		must(0, r.call(r.guest("dump", ""), hook, parse(t, secret)))(t)
		if seen := r.dumped(); strings.Contains(seen, "canary") || strings.Contains(seen, "Y2FuYXJ5") || !strings.Contains(seen, `"password"`) {
			t.Errorf("%s got %s", hook, seen)
		}
	}
	r := newRig(t)
	must(r.render(r.guest("dump", "", abi.GrantSecrets), secret))(t)
	wantText(t, r.dumped(), canaryBase64, "canary-plain", "last-applied-configuration")
}

func TestSecretsMoveAlikeWithAndWithoutTheGrant(t *testing.T) {
	r := newRig(t)
	for _, grants := range [][]abi.Grant{nil, {abi.GrantSecrets}} {
		wantObjects(t, must(r.render(r.guest("rename", "", grants...), secret))(t), strings.Replace(secret, "name: db", "name: db-renamed", 1))
		wantObjects(t, must(r.render(r.guest("embed", "", grants...), secret))(t),
			strings.Replace(secret, "{token:", `{url: "postgres://shop:canary-7f3a@db", token:`, 1))
		copied := must(r.render(r.guest("copy", "", grants...), secret))(t)
		for _, section := range []string{"data", "stringData"} {
			if len(copied) != 2 || copied[1].ID().Name != "db-copy" || !pipeline.Equal(copied[0].Map(section), copied[1].Map(section)) {
				t.Errorf("with %v, the copy's %s differs: %v", grants, section, copied)
			}
		}
	}
}

func TestSecretValueLeavesItsSecretOnlyWithTheGrant(t *testing.T) {
	r := newRig(t)
	_, err := r.render(r.guest("leak", ""), secret)
	wantError(t, err, "plugin guest: transform: new ConfigMap/leak: put a Secret's value in data.password", "secrets grant")
	if got := must(r.render(r.guest("leak", "", abi.GrantSecrets), secret))(t)[1].Text("data", "password"); got != canary {
		t.Errorf("with the grant, got %q", got)
	}
}

func TestAnEmptySecretValueIsShownAsItIs(t *testing.T) {
	r := newRig(t)
	fill := r.script(transforming(`obj["stringData"] = {key: value or "default" for key, value in obj["stringData"].items()}`), plugins.Options{})
	const head = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {user: admin, "
	wantObjects(t, must(r.render(fill, head+"mode: ''}}"))(t), head+"mode: default}}")
}

func TestRebaseKeepsLiveSecretValuesUnseen(t *testing.T) {
	r := newRig(t)
	desired := parse(t, "{apiVersion: v1, kind: Secret, metadata: {name: db}}")[0]
	pairs := []pipeline.Pair{{Manifest: desired, Desired: desired, Live: parse(t, secret)[0]}}
	wantObjects(t, must(r.guest("keep-data", "").Rebase[0].Rebase(t.Context(), r.env, pairs))(t),
		"{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {password: Y2FuYXJ5LTdmM2E=, binary: /wD+}}")
}

func TestGrantedSecretValuesStayOutOfWhatThePluginSays(t *testing.T) {
	r := newRig(t)
	must(r.render(r.guest("blab", "", abi.GrantSecrets), secret))(t)
	_, failed := r.render(r.guest("blab-error", "", abi.GrantSecrets), secret)
	_, crashed := r.render(r.guest("blab-crash", "", abi.GrantSecrets), secret)
	said := r.log.String() + strings.Join(r.findings, "\n") + errors.Join(failed, crashed).Error()
	wantText(t, said, "log <value not shown> <value not shown>", "warning <value not shown>", "error <value not shown>", "status 2: panic: <value not shown>")
	if strings.Contains(said, canary) || strings.Contains(said, canaryBase64) {
		t.Errorf("the value is in: %s", said)
	}
}

func TestClockGrant(t *testing.T) {
	r := newRig(t)
	if got := result(must(r.render(r.guest("clock", ""), settings))(t)); got != "2020-01-01T01:00:00Z" {
		t.Errorf("after an hour's sleep, the virtual clock says %s", got)
	}
	before := time.Now().Truncate(time.Second)
	got := must(time.Parse(time.RFC3339, result(must(r.render(r.guest("clock", "", abi.GrantClock), settings))(t))))(t)
	if got.Before(before) || got.After(time.Now()) {
		t.Errorf("the real clock says %s", got)
	}
}

func TestRandomGrant(t *testing.T) {
	r := newRig(t)
	draw := func(grants ...abi.Grant) string {
		return result(must(r.render(r.guest("random", "", grants...), secret))(t))
	}
	if first, second := draw(), draw(); first != second || first == "" {
		t.Errorf("without the grant, drew %q and %q", first, second)
	}
	if first, second := draw(abi.GrantRandom), draw(abi.GrantRandom); first == second {
		t.Errorf("with the grant, drew %q twice", first)
	}
	for _, grants := range [][]abi.Grant{nil, {abi.GrantSecrets}} {
		_, err := r.render(r.guest("password", "", grants...), secret)
		wantError(t, err, "Secret/db: plugin guest: transform: it made a Secret value", "--plugin-grant guest=random")
	}
	if got := must(r.render(r.guest("password", "", abi.GrantRandom), secret))(t)[0].Text("stringData", "generated"); len(got) != 26 {
		t.Errorf("with the grant, made %q", got)
	}
}

func TestLookupGrant(t *testing.T) {
	fetch := func(kind, name string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: fetch}, data: {kind: " + kind + ", name: '" + name + "'}}"
	}
	r := newRig(t)
	module := must(r.Open(t.Context(), build(t, "testdata/abi1"), ""))(t)
	_, err := module.Configure(plugins.Options{Config: abi1.Config})
	wantError(t, err, "plugin abi1: it needs a grant", "--plugin-grant abi1=lookup")

	p := must(module.Configure(abi1))(t).Pipeline
	_, err = r.render(p, fetch("Secret", "db"))
	wantError(t, err, "plugin abi1: transform: it looks up Secret/shared/db, but this command has no cluster")

	r.env.Cluster = cluster{objects: parse(t, strings.Replace(secret, "name: db", "name: db\n  namespace: shared", 1))}
	if got := must(r.render(p, fetch("Secret", "db")))(t)[1].Text("data", "password"); got != canaryBase64 {
		t.Errorf("the fetched copy holds %q", got)
	}
	if got := must(r.render(p, fetch("Secret", "absent")))(t)[1].Map("data"); got != nil {
		t.Errorf("an absent object has %v", got)
	}
	_, err = r.render(p, fetch("ConfigMap", "db"))
	wantError(t, err, "ConfigMap/shared/db, which its description does not declare")
	for _, name := range []string{"", "..", "a/b"} {
		_, err = r.render(p, fetch("Secret", name))
		wantError(t, err, "not the name of one object")
	}

	r.env.Cluster = cluster{err: errors.New("forbidden")}
	_, err = r.render(p, fetch("Secret", "db"))
	wantError(t, err, "look up Secret/shared/db: forbidden")
}
