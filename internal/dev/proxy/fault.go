package proxy

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Fault is a way for one request to go wrong.
type Fault string

// The faults. Only LoseReply and CutWatch let the request reach the server.
const (
	None Fault = ""
	// Unavailable answers 503.
	Unavailable Fault = "unavailable"
	// Throttle answers 429 with "Retry-After: 1".
	Throttle Fault = "throttle"
	// Forbid answers 403.
	Forbid Fault = "forbid"
	// Reset breaks off the request: a TCP reset under HTTP/1.1, and a reset of
	// its stream under HTTP/2.
	Reset Fault = "reset"
	// Disconnect resets the TCP connection, and so every request that shares it.
	Disconnect Fault = "disconnect"
	// LoseReply lets the server finish the request, and then acts as Reset.
	LoseReply Fault = "lose-reply"
	// CutWatch lets a watch run for a moment, and then acts as Reset.
	CutWatch Fault = "cut-watch"
	// ExpireWatch opens a watch whose only event says that its resource version
	// is too old (410).
	ExpireWatch Fault = "expire-watch"
)

const cutWatchAfter = 100 * time.Millisecond

func (f Fault) serve(w http.ResponseWriter, r *http.Request, forward http.Handler) {
	switch f {
	case None:
		forward.ServeHTTP(w, r)
	case Unavailable:
		writeJSON(w, http.StatusServiceUnavailable, statusOf(apierrors.NewServiceUnavailable("injected fault")))
	case Throttle:
		w.Header().Set("Retry-After", "1")
		writeJSON(w, http.StatusTooManyRequests, statusOf(apierrors.NewTooManyRequests("injected fault", 1)))
	case Forbid:
		writeJSON(w, http.StatusForbidden, statusOf(&apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: "forbidden: injected fault",
		}}))
	case ExpireWatch:
		writeJSON(w, http.StatusOK, map[string]any{"type": "ERROR", "object": statusOf(apierrors.NewResourceExpired("too old resource version"))})
	case LoseReply:
		forwardUnheard(r, forward)
		reset(r)
	case CutWatch:
		ctx, cancel := context.WithTimeout(r.Context(), cutWatchAfter)
		defer cancel()
		forward.ServeHTTP(&brokenAfter{w, ctx}, r.WithContext(ctx))
		reset(r)
	case Reset:
		reset(r)
	case Disconnect:
		disconnect(r)
	default:
		panic("unknown fault " + f)
	}
}

// forwardUnheard sends the request and drops the reply. The write lands even if
// the client has gone by then.
func forwardUnheard(r *http.Request, forward http.Handler) {
	if describe(r).Verb == "watch" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), time.Minute)
	defer cancel()
	forward.ServeHTTP(httptest.NewRecorder(), r.WithContext(ctx))
}

// brokenAfter keeps the reverse proxy from answering 502 when ctx ends before
// the server has replied.
type brokenAfter struct {
	http.ResponseWriter
	ctx context.Context
}

func (w *brokenAfter) WriteHeader(status int) {
	if w.ctx.Err() == nil {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *brokenAfter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func reset(r *http.Request) {
	if r.ProtoMajor == 1 {
		disconnect(r)
	}
	panic(http.ErrAbortHandler)
}

func disconnect(r *http.Request) {
	tcp := r.Context().Value(connKey{}).(*tls.Conn).NetConn().(*net.TCPConn)
	_ = tcp.SetLinger(0)
	_ = tcp.Close()
}

func statusOf(err *apierrors.StatusError) metav1.Status {
	status := err.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	return status
}

func writeJSON(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}
