//go:build race

package cluster

import "runtime"

// The timers of a synctest bubble share one context of the race detector's, which crashes if
// two threads fire timers at once (https://go.dev/issue/78156). It finds races on one thread too.
func init() { runtime.GOMAXPROCS(1) }
