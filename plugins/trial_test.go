package plugins_test

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins"
	"davit.dev/davit/sdk/abi"
)

func TestAChecksumOfATokenIsRefused(t *testing.T) {
	r := newRig(t)
	_, err := r.render(r.guest("checksum", ""), secret)
	wantError(t, err, "Secret/db", "it computed metadata.annotations.result from the token", "--plugin-grant guest=secrets")
	for _, mode := range []string{"checksum", "dated-checksum"} {
		_, err = r.render(r.guest(mode, "", abi.GrantClock, abi.GrantRandom), secret)
		wantError(t, err, "it computed metadata.annotations.result from the token")
	}
	random := func() string { return result(must(r.render(r.guest("random", "", abi.GrantRandom), secret))(t)) }
	first := random()
	wantEqual(t, random() == first, false)
	want := fmt.Sprintf("%x", sha256.Sum256([]byte(canaryBase64)))
	wantEqual(t, result(must(r.render(r.guest("checksum", "", abi.GrantSecrets), secret))(t)), want)
}

func TestAModuleThatLooksIntoATokenIsRefused(t *testing.T) {
	for _, test := range []struct{ mode, hook, computed string }{
		{"measure", abi.Transform, "metadata.annotations.result"},
		{"split", abi.Transform, "stringData.user"},
		{"truncate", abi.Transform, "stringData.key"},
		{"carry", abi.Transform, "metadata.annotations.result"},
		{"weak", abi.Transform, "its answer"},
		{"weak", abi.Rebase, "metadata.annotations.result"},
		{"weak", abi.Check, "its answer"},
		{"weak", abi.Gate, "its answer"},
		{"weak", abi.Ready, "its answer"},
	} {
		r := newRig(t)
		err := r.call(r.guest(test.mode, ""), test.hook, parse(t, configMap("before")+"---"+secret+configMap("after")+configMap("last")))
		wantError(t, err, test.hook+": it computed "+test.computed+" from the token", "--plugin-grant guest=secrets")
		wantEqual(t, len(r.findings), 0)
	}
}

func secretWith(password string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {password: " + base64.StdEncoding.EncodeToString([]byte(password)) + "}}"
}

func TestAModuleThatWouldMissAPlaceholderIsRefused(t *testing.T) {
	r := newRig(t)
	template := secretWith("postgres://shop:${PASSWORD}@db")
	_, err := r.render(r.guest("expand", "filled"), template)
	wantError(t, err, "Secret/db", "it computed its answer from the token", "--plugin-grant guest=secrets")
	wantObjects(t, must(r.render(r.guest("expand", "filled", abi.GrantSecrets), template))(t), secretWith("postgres://shop:filled@db"))

	_, err = r.render(r.krm("old", "${HOST}", "new", "db"), "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {url: 'postgres://shop:pw@${HOST}/shop'}}")
	wantError(t, err, "it computed stringData.url from the token")
}

func TestAGuessInTheConfigFaresTheSameRightOrWrong(t *testing.T) {
	r := newRig(t)
	for _, guess := range []string{canary, "wrong"} {
		wantObjects(t, must(r.render(r.guest("forbid", guess), secretWith(canary)))(t), secretWith(canary))
	}
}

func TestARefusalHasNoWordsOfATrial(t *testing.T) {
	r := newRig(t)
	_, err := r.render(r.guest("tell", ""), secretWith("a${hunter2}b"))
	wantError(t, err, "it computed metadata.annotations from the token")
	wantEqual(t, strings.Contains(err.Error(), "hunter2"), false)
}

func TestAModuleThatWouldFindNothingInTheValuesKeepsRunning(t *testing.T) {
	r := newRig(t)
	for _, test := range []struct{ mode, password string }{
		{"expand", canary}, {"forbid", canary}, {"forbid", "changeme-not"}, {"none", "${PASSWORD}"}, {"none", "changeme"},
	} {
		app := secretWith(test.password)
		wantObjects(t, must(r.render(r.guest(test.mode, "changeme"), app))(t), app)
	}
	embedded := must(r.render(r.guest("embed", "shop"), secretWith("shop-secret")))(t)
	wantEqual(t, embedded[0].Text("stringData", "url"), "postgres://shop:shop-secret@db")
}

func TestAModuleIsRefusedIfNoTrialOfItSucceeds(t *testing.T) {
	r := newRig(t)
	_, err := r.render(r.guest("impatient", ""), secret)
	wantError(t, err, "the clock stands still")
}

func TestWhatVariesOnlyWithTheLengthOfTheInputIsNotRefused(t *testing.T) {
	r := newRig(t)
	for _, grants := range [][]abi.Grant{nil, {abi.GrantClock}} {
		wantText(t, result(must(r.render(r.guest("stamp", "", grants...), secret+configMap("a")+configMap("b")))(t)), ".")
	}
	wantEqual(t, must(r.render(r.guest("fold", ""), secret))(t)[0].Text("stringData", "settings"),
		"dsn: host=db password="+canary+"\n  sslmode=require\n")
}

func TestWithTheGrantAModuleSeesWhatATokenHid(t *testing.T) {
	r := newRig(t)
	wantEqual(t, result(must(r.render(r.guest("measure", "", abi.GrantSecrets), secret))(t)), fmt.Sprint(len(canary)))
	must(0, r.call(r.guest("weak", "", abi.GrantSecrets), abi.Check, parse(t, secret)))(t)
	wantText(t, strings.Join(r.findings, "\n"), "the password is too short")
}

func TestAKRMFunctionThatLooksIntoATokenIsRefused(t *testing.T) {
	r := newRig(t)
	measuring := r.load("krm:"+build(t, "testdata/guest"), plugins.Options{Config: map[string]any{"measure": "SIZE"}})
	_, err := r.render(measuring, "{apiVersion: v1, kind: Secret, metadata: {name: db, labels: {size: SIZE}}, stringData: {a: b}}")
	wantError(t, err, "it computed metadata.labels.size from the token")
}

func TestAModuleMayTellATokenFromAValue(t *testing.T) {
	const section = "\x00\x14\x13davit-secret-token-" // a custom one, as if the code spelt this out
	aware := write(t, "guest.wasm", append(must(os.ReadFile(build(t, "testdata/guest")))(t), section...))
	r := newRig(t)
	as := func(mode string) pipeline.Pipeline {
		return r.load(aware, plugins.Options{Config: map[string]any{"mode": mode, "text": "davit-secret-token-"}})
	}
	wantEqual(t, result(must(r.render(as("prefix"), secret))(t)), "true")
	wantEqual(t, must(r.render(as("embed"), secret))(t)[0].Text("stringData", "url"), "postgres://shop:"+canary+"@db")
	_, err := r.render(as("checksum"), secret)
	wantError(t, err, "it computed metadata.annotations.result from the token")
}

func TestATrialIsSilent(t *testing.T) {
	r := newRig(t)
	wantEqual(t, result(must(r.render(r.guest("chatter", "4f1a9c2"), secret))(t)), "4f1a9c2")
	wantEqual(t, []int{strings.Count(r.log.String(), "hello"), len(r.findings)}, []int{1, 1})
}

// A changingCluster has its objects from the second time that it is asked.
type changingCluster struct {
	cluster
	asked int
}

func (c *changingCluster) Get(ctx context.Context, version string, id pipeline.ID) (*pipeline.Object, error) {
	if c.asked++; c.asked == 1 {
		return nil, nil
	}
	return c.cluster.Get(ctx, version, id)
}

func TestATrialDoesNotAskTheClusterAgain(t *testing.T) {
	r, objects := newRig(t), parse(t, secret)
	changing := &changingCluster{cluster: cluster{objects: objects}}
	r.env.Cluster = changing
	judge := r.guest("await", "db", abi.GrantLookup).Ready[0]
	for i, want := range []pipeline.State{pipeline.Waiting, pipeline.Ready} {
		wantEqual(t, must(judge.Ready(t.Context(), r.env, objects))(t)[0].State, want)
		wantEqual(t, changing.asked, i+1)
	}
}

func TestAModuleThatAsksTwiceSeesTheClusterChange(t *testing.T) {
	r, objects := newRig(t), parse(t, secret)
	changing := &changingCluster{cluster: cluster{objects: objects}}
	r.env.Cluster = changing
	verdicts := must(r.guest("poll", "db", abi.GrantLookup).Ready[0].Ready(t.Context(), r.env, objects))(t)
	wantEqual(t, verdicts[0].State, pipeline.Ready)
	wantEqual(t, changing.asked, 2)
}
