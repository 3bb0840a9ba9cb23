package server

import (
	"bufio"
	"context"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
)

// backupChunkSize is how much of a backup one message has.
const backupChunkSize = 256 << 10

type backupStream = connect.ServerStream[croftv1.BackupResponse]

func (s controllerService) Backup(ctx context.Context, _ *croftv1.BackupRequest, stream *backupStream) error {
	// A backup changes nothing, so its audit entry must be written here.
	if err := s.state.AuditRead(ctx); err != nil {
		return err
	}
	chunks := bufio.NewWriterSize(backupWriter{ctx: ctx, stream: stream}, backupChunkSize)
	if err := s.config.Backup(ctx, chunks); err != nil {
		return errors.Annotate(err, "cannot make the backup")
	}
	return errors.Trace(chunks.Flush())
}

// A backupWriter sends each write as one message, until ctx ends.
type backupWriter struct {
	ctx    context.Context
	stream *backupStream
}

func (w backupWriter) Write(data []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	if err := w.stream.Send(&croftv1.BackupResponse{Data: data}); err != nil {
		return 0, err
	}
	return len(data), nil
}
