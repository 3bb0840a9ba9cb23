package stack

import (
	"fmt"
	"time"
)

// A Lock is a user's hold on a stack, which a plain engine takes while it works on the state itself. No job
// gets its turn meanwhile. The zero Lock is that of a stack which no user holds.
type Lock struct {
	By    string
	Since time.Time
}

// Held reports whether a user holds the lock.
func (l Lock) Held() bool {
	return l.By != ""
}

// String says who holds the lock, in words that can follow "the stack is".
func (l Lock) String() string {
	return fmt.Sprintf("locked by %s since %s", l.By, l.Since.UTC().Format(time.RFC3339))
}
