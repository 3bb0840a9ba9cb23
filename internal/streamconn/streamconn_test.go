package streamconn

import (
	"bytes"
	"io"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBytesArriveWholeInMessagesOfABoundedSize(t *testing.T) {
	// An empty message must not be taken for the end.
	messages := [][]byte{nil}
	conn := New(Stream{
		Send: func(message []byte) error {
			assert.LessOrEqual(t, len(message), maxMessageSize)
			messages = append(messages, message)
			return nil
		},
		Receive: func() ([]byte, error) {
			if len(messages) == 0 {
				return nil, io.EOF
			}
			next := messages[0]
			messages = messages[1:]
			return next, nil
		},
	})
	sent := bytes.Repeat([]byte("1234567"), maxMessageSize/2)

	written, err := conn.Write(sent)

	require.NoError(t, err)
	assert.Equal(t, len(sent), written)
	assert.NoError(t, iotest.TestReader(conn, sent))
}

func TestAStreamIsClosedOnce(t *testing.T) {
	closes := 0
	conn := New(Stream{Close: func() { closes++ }})

	require.NoError(t, conn.Close())
	require.NoError(t, conn.Close())

	assert.Equal(t, 1, closes)
}
