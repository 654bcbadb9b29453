package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"regexp"
	"testing"
	"time"
)

var (
	sample    = []file{{"davit", 0o755, []byte("binary")}, {"completions/_davit", 0o644, []byte("script")}}
	committed = time.Date(2026, 1, 2, 3, 4, 6, 0, time.UTC)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTarballKeepsModesAndTheCommitTime(t *testing.T) {
	archive := tar.NewReader(must(gzip.NewReader(bytes.NewReader(must(tarballOf("top", sample, committed))))))
	for _, want := range sample {
		header := must(archive.Next())
		data := must(io.ReadAll(archive))
		if header.Name != "top/"+want.name || header.FileInfo().Mode() != want.mode || !header.ModTime.Equal(committed) || !bytes.Equal(data, want.data) {
			t.Errorf("got %+v with %q, want %+v", header, data, want)
		}
	}
}

func TestZipHoldsEveryFile(t *testing.T) {
	raw := must(zipOf("top", sample, committed))
	archive := must(zip.NewReader(bytes.NewReader(raw), int64(len(raw))))
	for _, want := range sample {
		if data := must(fs.ReadFile(archive, "top/"+want.name)); !bytes.Equal(data, want.data) {
			t.Errorf("%s holds %q, want %q", want.name, data, want.data)
		}
	}
}

func TestNoticesCoverWhatIsLinked(t *testing.T) {
	notices := must(target{"linux", "amd64"}.notices("../../../cmd/davit"))
	for _, want := range []string{
		`The Go standard library: LICENSE`,
		`github.com/tetratelabs/wazero v\S+: NOTICE`,
		`go.yaml.in/yaml/v3 v\S+: LICENSE`,
		`carvel.dev/ytt v\S+: pkg/\S+/LICENSE`,
	} {
		if !regexp.MustCompile(want).Match(notices) {
			t.Errorf("the notices lack %s", want)
		}
	}
	if bytes.Contains(notices, []byte("pgregory.net/rapid")) {
		t.Error("the notices name a module that only tests use")
	}
}
