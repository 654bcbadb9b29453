package proxy

import (
	"slices"
	"sync"
)

// An Injector chooses the fault for a request, before it is forwarded. It is
// called concurrently, and may block to hold the request back or to change the
// cluster at exactly that moment.
type Injector func(Request) Fault

// Transient lists the faults that a client should get over by itself.
var Transient = []Fault{Unavailable, Throttle, Reset, LoseReply, CutWatch, ExpireWatch}

// EveryNth fails every nth request, taking the faults in turn. One that does not
// suit the request is passed over: CutWatch and ExpireWatch are for watches, and
// LoseReply is for the rest.
func EveryNth(n int, faults ...Fault) Injector {
	var (
		mu         sync.Mutex
		seen, next int
	)
	return func(r Request) Fault {
		mu.Lock()
		defer mu.Unlock()
		if seen++; seen%n != 0 {
			return None
		}
		for range faults {
			fault := faults[next%len(faults)]
			next++
			if fault.suits(r) {
				return fault
			}
		}
		return None
	}
}

// Once fails the first request that matches.
func Once(fault Fault, match func(Request) bool) Injector {
	var once sync.Once
	return func(r Request) Fault {
		chosen := None
		if match(r) {
			once.Do(func() { chosen = fault })
		}
		return chosen
	}
}

// CutOff lets n writes reach the server, loses the reply to the last of them,
// and lets nothing through from then on. cut is closed when that write arrives.
func CutOff(n int) (injector Injector, cut <-chan struct{}) {
	var (
		mu     sync.Mutex
		writes int
	)
	done := make(chan struct{})
	return func(r Request) Fault {
		mu.Lock()
		defer mu.Unlock()
		if writes >= n {
			return Reset
		}
		if r.IsWrite() {
			if writes++; writes == n {
				close(done)
				return LoseReply
			}
		}
		return None
	}, done
}

func (f Fault) suits(r Request) bool {
	if r.Verb == "watch" {
		return f != LoseReply
	}
	return !slices.Contains([]Fault{CutWatch, ExpireWatch}, f)
}
