package parts

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// SmallImage returns an image of busybox alone, in which $GREETING is hello. Its layer
// is a file in dir.
func SmallImage(ctx context.Context, dir string) (v1.Image, error) {
	pack := exec.CommandContext(ctx, "sh", "-ec", `"$0" small; tar -C small --owner=0 --group=0 -czf small.tgz .; rm -r small`, Script("small-root"))
	pack.Dir, pack.Env = dir, append(os.Environ(), "PATH="+Path())
	if said, err := pack.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("cannot make an image: %v: %s", err, said)
	}
	layer, err := tarball.LayerFromFile(filepath.Join(dir, "small.tgz"))
	if err != nil {
		return nil, err
	}
	bare, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Env: []string{"GREETING=hello"}},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(bare, layer)
}
