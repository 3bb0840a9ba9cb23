package fleet

import (
	"fmt"
)

// A node is a YAML value with its aliases and merge keys resolved. Every alias of an anchor is the
// same node, so a node never changes once it is complete.
type node struct {
	at    position
	shape shape

	// scalar is the text of a single value. It stays as it was typed, so that YAML's guesses about
	// types change nothing: 080 is not a number, and "no" is not false.
	scalar string

	// looksTyped is set if YAML would take that text for a number or a boolean.
	looksTyped bool

	// items are the values of a list, and pairs the entries of a map. A map's own pairs come before
	// the pairs that were merged into it.
	items []*node
	pairs []pair

	// expandedSize counts the values that the node would have if each alias in it were written out.
	expandedSize int
}

// A pair is one entry of a map. Its key is always a single value.
type pair struct {
	key   *node
	value *node

	// merged is set if the pair came through the merge key "<<". Such a pair yields to an earlier
	// one that has the same key in another spelling.
	merged bool
}

// A shape is a kind of YAML value. Its text is how an error names the kind.
type shape string

const (
	nullShape   shape = "nothing"
	scalarShape shape = "a single value"
	listShape   shape = "a list"
	mapShape    shape = "a map"
)

// A position is a place in the file. Lines and columns count from 1.
type position struct {
	line, column int
}

// A locatedError is an error at a place in the file.
type locatedError struct {
	at  position
	err error
}

func (e *locatedError) Error() string {
	return fmt.Sprintf("%d:%d: %v", e.at.line, e.at.column, e.err)
}

// errorf returns a new error at the node's position.
func (n *node) errorf(format string, args ...any) error {
	return &locatedError{at: n.at, err: fmt.Errorf(format, args...)}
}

// locate gives an error the node's position. It returns nil if the error is nil.
func (n *node) locate(err error) error {
	if err == nil {
		return nil
	}
	return &locatedError{at: n.at, err: err}
}
