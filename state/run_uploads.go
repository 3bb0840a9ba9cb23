package state

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state/internal/store"
)

// A plain engine announces a directory, sends it, and then asks for a run, which takes the files.

const (
	// UploadLifetime is how long an engine has to send a directory, and to ask for its run.
	UploadLifetime = time.Hour

	// maxUploads is how many uploads a stack keeps. A new one pushes out the oldest.
	maxUploads = 20
)

// An Upload describes a directory that an engine has announced.
type Upload struct {
	ID          string
	StackID     string
	Speculative bool
	Received    bool

	created   time.Time
	createdBy string
}

var uploadColumns = store.NewMapping(func(upload *Upload) []store.Binding {
	return []store.Binding{
		store.Bind("id", &upload.ID),
		store.Bind("stack", &upload.StackID),
		store.Bind("created", store.Time(&upload.created)),
		store.Bind("created_by", &upload.createdBy),
		store.Bind("speculative", &upload.Speculative),
		store.Bind("received", &upload.Received),
	}
})

func uploadLabel(id string) string {
	return "upload " + id
}

// AnnounceUpload records that the actor is about to send a directory.
func (s *Stack) AnnounceUpload(ctx context.Context, speculative bool) (Upload, error) {
	return withResult(ctx, s.write, func(t *stackTx) (Upload, error) {
		if err := t.checkActorMayPlan(stack.Edit{Source: &template.Upload{}}); err != nil {
			return Upload{}, err
		}
		err := t.Exec(`DELETE FROM uploads WHERE created < $1 OR id IN (
			SELECT id FROM uploads WHERE stack = $2 ORDER BY created DESC LIMIT 1 OFFSET $3)`,
			t.oldestUploadTime(), t.id, maxUploads-1)
		if err != nil {
			return Upload{}, err
		}

		upload := Upload{ID: rand.Text(), StackID: t.id, Speculative: speculative, created: t.Now(), createdBy: t.actor.name()}
		err = t.Exec(`INSERT INTO uploads (`+uploadColumns.Names()+`) VALUES (`+uploadColumns.Parameters(1)+`)`,
			uploadColumns.Arguments(&upload)...)
		return upload, err
	})
}

func (t *tx) oldestUploadTime() store.Timestamp {
	return store.NewTimestamp(t.Now().Add(-UploadLifetime))
}

// Upload describes an upload that has not expired.
func (st *State) Upload(ctx context.Context, id string) (Upload, error) {
	return withResult(ctx, st.read, func(t *tx) (Upload, error) { return t.requireUpload(id) })
}

func (t *tx) requireUpload(id string) (Upload, error) {
	upload, err := uploadColumns.First(t, `FROM uploads WHERE id = $1 AND created >= $2`, id, t.oldestUploadTime())
	if err != nil {
		return Upload{}, err
	}
	if upload == nil {
		return Upload{}, refuse(errors.NotFound, "there is no such upload, or it has expired")
	}
	return *upload, nil
}

// ReceiveUpload stores the archive of an upload. A repeat changes nothing.
func (st *State) ReceiveUpload(ctx context.Context, id string, archive []byte) error {
	sealed := st.keys.seal(uploadLabel(id), archive)
	return st.write(ctx, func(t *tx) error {
		upload, err := t.requireUpload(id)
		if err != nil || upload.Received {
			return err
		}
		return t.Exec(`UPDATE uploads SET received = TRUE, sealed = $2 WHERE id = $1`, id, sealed)
	})
}

// UploadedArchive returns the files of one of the actor's own uploads for the stack. It returns nil if they
// have not come, or if a run has taken them.
func (s *Stack) UploadedArchive(ctx context.Context, id string) ([]byte, error) {
	return withResult(ctx, s.read, func(t *stackTx) ([]byte, error) {
		upload, err := t.requireUpload(id)
		if err != nil {
			return nil, err
		}
		// Whoever queues a run answers for its code, and the audit log names only that user.
		if upload.StackID != t.id || upload.createdBy != t.actor.name() {
			return nil, refuse(errors.Forbidden, "this upload is another user's, or is for another stack")
		}

		sealed, err := store.Value[[]byte](t, `SELECT sealed FROM uploads WHERE id = $1`, id)
		if err != nil || sealed == nil {
			return nil, err
		}
		return t.st.keys.unseal(uploadLabel(id), sealed)
	})
}

// takeUpload drops the files of an upload, which now belong to a run.
func (t *tx) takeUpload(id string) error {
	taken, err := t.ExecTouched(`UPDATE uploads SET sealed = NULL WHERE id = $1 AND sealed IS NOT NULL`, id)
	if err == nil && !taken {
		return refuse(ErrConflict, "the files of this upload have not come, or another run has taken them; upload them again")
	}
	return err
}
