package engine

import (
	"cmp"
	"errors"
	"os"
	"os/user"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"k8s.io/client-go/rest"

	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/engine/internal/record"
)

// defaultConcurrency is about where an API server's throughput levels off.
const defaultConcurrency = 64

// Options configure a Client. The zero value is ready to use.
type Options struct {
	// OnEvent receives progress and warnings, one call at a time. Work waits while it runs.
	OnEvent func(Event)
	// Log receives one debug line for each request, never with a body.
	Log hclog.Logger
	// User names who is deploying, in the lock and the history. The default is user@host.
	User string
	// LockLease is how long the lock of a run that died keeps others out. Zero selects 12 seconds.
	LockLease time.Duration
}

// Client plans and applies on one cluster. It is safe for concurrent use.
type Client struct {
	kube  *kube.Client
	opts  Options
	kinds *kinds // for reads outside a plan; each plan discovers afresh

	emitting sync.Mutex
}

// New makes a client, and sends nothing. It obeys the config's QPS, Burst and
// Timeout; a QPS of zero means no limit.
func New(config *rest.Config, opts Options) (*Client, error) {
	if config == nil {
		return nil, errors.New("engine.New needs a rest.Config")
	}
	if opts.Log == nil {
		opts.Log = hclog.NewNullLogger()
	}
	if opts.LockLease <= 0 {
		opts.LockLease = record.DefaultLease
	}
	c := &Client{opts: opts}
	var err error
	c.kube, err = kube.New(config, opts.Log, func(text string) { c.emit(Event{Type: EventServerWarning, Message: text}) })
	if err != nil {
		return nil, err
	}
	c.kinds = &kinds{client: c.kube}
	return c, nil
}

// Server returns the URL of the API server.
func (c *Client) Server() string { return c.kube.Server() }

// Scrub removes from text the values of the Secrets that the client has read or been given.
func (c *Client) Scrub(text string) string { return c.kube.Scrub(text) }

func (c *Client) emit(event Event) {
	if c.opts.OnEvent == nil {
		return
	}
	c.emitting.Lock()
	defer c.emitting.Unlock()
	c.opts.OnEvent(event)
}

func (c *Client) warn(message string) { c.emit(Event{Type: EventWarning, Message: message}) }

// who names the person or job behind this client.
func (c *Client) who() string {
	if c.opts.User != "" {
		return c.opts.User
	}
	name := "unknown"
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	host, _ := os.Hostname() // it only labels the lock
	return name + "@" + cmp.Or(host, "unknown")
}

// locker waits for a rival for at most timeout; zero selects the default.
func (c *Client) locker(timeout time.Duration) record.Locker {
	return record.Locker{
		Client: c.kube, Holder: c.who(), Lease: c.opts.LockLease,
		Deadline: time.Now().Add(cmp.Or(timeout, defaultLockTimeout)),
		Waiting:  func(holder string) { c.emit(Event{Type: EventLocked, Message: holder}) },
	}
}
