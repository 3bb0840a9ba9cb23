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

// packSmallRoot runs the script in $0, which fills a directory with busybox, and packs that.
const packSmallRoot = `"$0" small; tar -C small --owner=0 --group=0 -czf small.tgz .; rm -r small`

// SmallImage returns an OCI image of busybox alone, in which $GREETING is hello. The image's layer
// is a file in dir, which must stay for as long as the image is used.
func SmallImage(ctx context.Context, dir string) (v1.Image, error) {
	pack := exec.CommandContext(ctx, "sh", "-ec", packSmallRoot, Script("small-root"))
	pack.Dir = dir
	pack.Env = append(os.Environ(), "PATH="+Path())
	if output, err := pack.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("cannot make an image: %v: %s", err, output)
	}
	return ImageOf(filepath.Join(dir, "small.tgz"))
}

// ImageOf returns an OCI image whose only layer is a tar file, and in which $GREETING is hello.
func ImageOf(layerFile string) (v1.Image, error) {
	layer, err := tarball.LayerFromFile(layerFile)
	if err != nil {
		return nil, err
	}

	withoutLayers, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: runtime.GOARCH,
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       v1.Config{Env: []string{"GREETING=hello"}},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(withoutLayers, layer)
}
