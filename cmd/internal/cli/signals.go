package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

var errInterrupted = errors.New("Interrupted")

// echoTime is how long a repeated signal counts as the same one. timeout(1) and
// other wrappers signal both their child and its process group.
const echoTime = 500 * time.Millisecond

// untilInterrupted returns a context that the first signal ends, which lets a
// deploy release its lock. The second signal kills the process.
func untilInterrupted() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		<-signals
		cancel(errInterrupted)
		time.Sleep(echoTime)
		signal.Stop(signals)
	}()
	return ctx
}

// outliveReader keeps the process alive when whoever reads its output is gone, as
// after "| head". An apply must not die of that halfway.
func outliveReader() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
