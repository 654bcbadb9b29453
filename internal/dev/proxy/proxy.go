// Package proxy sits on loopback between a client and an API server. It records
// the requests, adds round-trip delay and injects faults.
package proxy

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
)

// A Proxy forwards to one API server. Clients bring their own bearer token. All
// methods are safe to call while it serves.
type Proxy struct {
	// URL is the address for clients, and CA the PEM certificate to trust there.
	URL string
	CA  []byte

	server    *http.Server
	transport *http.Transport
	forward   *httputil.ReverseProxy

	mu       sync.Mutex
	requests []*Request
	delay    time.Duration
	injector Injector
	http1    bool
	inFlight int
}

// One key pair serves every proxy of a process, because RSA keys are slow to make.
var selfSigned = sync.OnceValues(func() (pair struct{ cert, key []byte }, err error) {
	pair.cert, pair.key, err = cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	return pair, err
})

type connKey struct{}

// Start serves a proxy for the server that upstream names. It uses upstream's
// address and trust, and none of its credentials.
func Start(upstream *rest.Config) (*Proxy, error) {
	target, err := url.Parse(upstream.Host)
	if err != nil {
		return nil, err
	}
	trust, err := rest.TLSConfigFor(rest.AnonymousClientConfig(upstream))
	if err != nil {
		return nil, err
	}
	pem, err := selfSigned()
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(pem.cert, pem.key)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}

	// Injected faults would fill the log with noise.
	quiet := log.New(io.Discard, "", 0)
	p := &Proxy{URL: "https://" + listener.Addr().String(), CA: pem.cert}
	p.transport = &http.Transport{TLSClientConfig: trust, ForceAttemptHTTP2: true, DisableCompression: true}
	p.forward = &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: p.transport,
		ErrorLog:  quiet,
	}
	p.server = &http.Server{
		Handler:           http.HandlerFunc(p.serve),
		ErrorLog:          quiet,
		ReadHeaderTimeout: time.Minute,
		ConnContext:       func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) },
		TLSConfig: &tls.Config{MinVersion: tls.VersionTLS12, GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
			return &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}, NextProtos: p.protocols()}, nil
		}, Certificates: []tls.Certificate{pair}},
	}
	go func() { _ = p.server.ServeTLS(listener, "", "") }()
	return p, nil
}

// Close drops all connections and stops the proxy.
func (p *Proxy) Close() {
	_ = p.server.Close()
	p.transport.CloseIdleConnections()
}

// Config returns a client configuration for the proxy with the given token.
func (p *Proxy) Config(token string) *rest.Config {
	return &rest.Config{Host: p.URL, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: p.CA}, QPS: -1}
}

// SetDelay adds d to the round trip of every later request.
func (p *Proxy) SetDelay(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay = d
}

// Inject lets injector choose the fate of every later request. Nil ends the faults.
func (p *Proxy) Inject(injector Injector) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.injector = injector
}

// UseHTTP1 makes later connections speak HTTP/1.1, as some load balancers do,
// instead of HTTP/2.
func (p *Proxy) UseHTTP1() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.http1 = true
}

// Requests returns every request so far, in order of arrival.
func (p *Proxy) Requests() Requests {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests := make(Requests, len(p.requests))
	for i, r := range p.requests {
		requests[i] = *r
	}
	return requests
}

// Idle reports whether every request but the watches has been dealt with.
func (p *Proxy) Idle() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.inFlight == 0
}

func (p *Proxy) protocols() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.http1 {
		return []string{"http/1.1"}
	}
	return []string{"h2", "http/1.1"}
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	request := describe(r)
	p.mu.Lock()
	if request.Verb != "watch" {
		p.inFlight++
	}
	request.InFlight = p.inFlight
	record := new(request)
	p.requests = append(p.requests, record)
	delay, injector := p.delay, p.injector
	p.mu.Unlock()

	// The count drops before the client sees the reply, or it could overstate
	// the client's concurrency.
	answered := sync.OnceFunc(func() {
		if request.Verb != "watch" {
			p.update(func() { p.inFlight-- })
		}
	})
	defer answered()

	if injector != nil {
		request.Fault = injector(request)
		p.update(func() { record.Fault = request.Fault })
	}
	time.Sleep(delay)
	request.Fault.serve(&statusWriter{w, func(status int) {
		p.update(func() { record.Status = status })
		answered()
	}}, r, p.forward)
}

func (p *Proxy) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

// statusWriter reports the status code before it is sent.
type statusWriter struct {
	http.ResponseWriter
	report func(status int)
}

func (w *statusWriter) WriteHeader(status int) {
	w.report(status)
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets http.ResponseController flush watches.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
