package streamconn

import (
	"io"
	"sync"
)

// A HalfCloser is a connection that can end its own direction, and go on reading the other.
type HalfCloser interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// Join copies between two connections in both directions, and closes them once both directions have ended.
func Join(a, b HalfCloser) {
	closeBoth := func() {
		_ = a.Close()
		_ = b.Close()
	}
	defer closeBoth()

	copyAndEnd := func(to, from HalfCloser) {
		if _, err := io.Copy(to, from); err != nil {
			closeBoth()
			return
		}
		_ = to.CloseWrite()
	}
	var copying sync.WaitGroup
	copying.Go(func() { copyAndEnd(a, b) })
	copyAndEnd(b, a)
	copying.Wait()
}
