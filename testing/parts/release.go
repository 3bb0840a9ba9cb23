package parts

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// ReleaseCommit returns the commit that released a format, such as "v1". It fails if this copy
// of the repository lacks that commit, as a shallow clone does.
func ReleaseCommit(format string) (string, error) {
	content, err := os.ReadFile(filepath.Join(Root(), "testing", "e2e", "formats", format, "commit"))
	if err != nil {
		return "", err
	}
	commit := strings.TrimSpace(string(content))
	if exec.CommandContext(context.Background(), "git", "-C", Root(), "cat-file", "-e", commit).Run() != nil {
		return "", fmt.Errorf("git does not have commit %s here; fetch the whole history", commit)
	}
	return commit, nil
}
