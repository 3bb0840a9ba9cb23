package diskimage

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"

	"github.com/juju/errors"

	"github.com/croftworks/croft/environs"
)

// download writes the source to a file, and fails unless that has the source's checksum.
func (src source) download(ctx context.Context, path string) error {
	response, err := get(ctx, src.url)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = file.Close() }()

	hash := algorithms[src.checksum.Algorithm].New()
	progress := &progressWriter{ctx: ctx, total: response.ContentLength}
	if _, err := io.Copy(io.MultiWriter(file, hash, progress), response.Body); err != nil {
		return errors.Annotate(err, "the download has stopped")
	}

	found := hex.EncodeToString(hash.Sum(nil))
	if found == src.checksum.Hex {
		return nil
	}
	mismatch := errors.Errorf("it has the %s checksum %s, and not %s", src.checksum.Algorithm, found, src.checksum.Hex)
	if src.stock != nil {
		return mismatch // The publisher may have replaced the image since it was looked up.
	}
	return permanent(mismatch)
}

// get returns a response whose status is OK.
func get(ctx context.Context, address string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, permanent(err)
	}
	// The checksum is that of the bytes as they are stored.
	request.Header.Set("Accept-Encoding", "identity")
	response, err := http.DefaultClient.Do(request)
	if failure, hasURL := errors.AsType[*url.Error](err); hasURL {
		return nil, failure.Err // The URL may have a secret in it.
	}
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}

	_ = response.Body.Close()
	refusal := errors.Errorf("the server answered %s", response.Status)
	switch response.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		return nil, permanent(refusal)
	default:
		return nil, refusal
	}
}

// A progressWriter reports each tenth of a download whose size is known.
type progressWriter struct {
	ctx            context.Context
	total, written int64
}

func (w *progressWriter) Write(data []byte) (int, error) {
	before := w.written
	w.written += int64(len(data))
	if w.total > 0 && 10*w.written/w.total > 10*before/w.total {
		environs.ReportProgress(w.ctx, fmt.Sprintf("fetching the image: %d%%", 100*w.written/w.total))
	}
	return len(data), nil
}
