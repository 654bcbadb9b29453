package record

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"k8s.io/client-go/rest"

	"davit.dev/davit/engine/internal/kube"
)

// stalledServer stores one record, and answers every renewal of its lock with a refusal. It accepts any Secret.
type stalledServer struct {
	refusal string

	mu     sync.Mutex
	record []byte
}

func (s *stalledServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	switch {
	case strings.HasSuffix(r.URL.Path, "/secrets"):
		_, _ = w.Write(body)
	case r.Method == http.MethodPost:
		s.record = bytes.Replace(body, []byte(`"metadata":{`), []byte(`"metadata":{"uid":"1",`), 1)
		_, _ = w.Write(s.record)
	case r.Method == http.MethodGet && !r.URL.Query().Has("labelSelector") && !r.URL.Query().Has("fieldSelector"):
		_, _ = w.Write(s.record)
	default:
		w.WriteHeader(http.StatusForbidden)
		_, _ = io.WriteString(w, s.refusal)
	}
}

func TestWritesUnderALockThatCannotBeRenewed(t *testing.T) {
	const webhookDown = `{"kind":"Status","code":500,"message":"failed calling webhook \"ours.example.test\""}`
	for name, c := range map[string]struct {
		refusal        string
		taken, allowed bool
	}{
		"stop, since a rival may take it":   {refusal: `{"kind":"Status","code":403,"message":"no"}`},
		"go on while a webhook is down":     {refusal: webhookDown, allowed: true},
		"stop if it was taken all the same": {refusal: webhookDown, taken: true},
	} {
		t.Run(name, func(t *testing.T) {
			store := &stalledServer{refusal: c.refusal}
			server := httptest.NewServer(store)
			defer server.Close()
			client, err := kube.New(&rest.Config{Host: server.URL}, hclog.NewNullLogger(), nil)
			if err != nil {
				t.Fatal(err)
			}
			lock, _, err := Locker{Client: client, Holder: "us", Lease: time.Hour}.Acquire(t.Context(), New("ns", "shop", false), nil)
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = lock.Release(context.Background()) }()

			lock.safeUntil.Store(&time.Time{})
			if lock.Update(t.Context(), nil) == nil {
				t.Fatal("the renewal was not refused")
			}
			if c.taken {
				store.mu.Lock()
				store.record = bytes.Replace(store.record, []byte(lock.id), []byte("theirs"), 1)
				store.mu.Unlock()
			}
			ctx, release := lock.Hold(t.Context())
			defer release()
			if _, err := client.Create(ctx, kube.Core("Secret", "secrets"), map[string]any{}); (err == nil) != c.allowed {
				t.Errorf("the write ended in %v, want it allowed: %t", err, c.allowed)
			}
		})
	}
}

func TestAReleaseLetsARenewalEnd(t *testing.T) {
	renewing := make(chan struct{})
	var updates atomic.Int32
	var abandoned atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Method == http.MethodPut && updates.Add(1) == 1 {
			close(renewing)
			select {
			case <-r.Context().Done():
				abandoned.Store(true)
			case <-time.After(100 * time.Millisecond):
			}
		}
		if r.Method == http.MethodPost {
			body = bytes.Replace(body, []byte(`"metadata":{`), []byte(`"metadata":{"uid":"1",`), 1)
		}
		_, _ = w.Write(body)
	}))
	defer server.Close()
	client, err := kube.New(&rest.Config{Host: server.URL}, hclog.NewNullLogger(), nil)
	if err != nil {
		t.Fatal(err)
	}
	lock, _, err := Locker{Client: client, Holder: "us", Lease: time.Second}.Acquire(t.Context(), New("ns", "shop", false), nil)
	if err != nil {
		t.Fatal(err)
	}
	<-renewing
	err = lock.Release(t.Context())
	if server.Close(); err != nil || abandoned.Load() {
		t.Errorf("the release ended in %v, and gave up the renewal: %t", err, abandoned.Load())
	}
}
