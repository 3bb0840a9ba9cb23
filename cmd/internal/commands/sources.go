package commands

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/archive"
)

// This file packs the directories that templates, stacks and plans are made from.

// packModule packs dir, which must have the root module's directory, workdir, inside it.
func packModule(dir, workdir string, leftOut ...fs.FileInfo) (archive.Module, error) {
	if err := checkWorkdir(dir, workdir); err != nil {
		return archive.Module{}, err
	}
	packed, err := archive.PackModule(dir, leftOut...)
	if err != nil {
		return archive.Module{}, errors.Errorf("cannot pack %s: %v; to leave something out, name it in .terraformignore", dir, err)
	}
	return packed, nil
}

func checkWorkdir(dir, workdir string) error {
	if !filepath.IsLocal(workdir) {
		return usageErrorf("--workdir %s is not a path inside %s", workdir, dir)
	}
	rootModule := filepath.Join(dir, workdir)
	if info, err := os.Stat(rootModule); err != nil || !info.IsDir() {
		return errors.Errorf("there is no directory %s", rootModule)
	}
	return nil
}

// reportPacked tells of what a user may not expect in an archive that is being sent.
func (s *session) reportPacked(packed archive.Module) {
	if len(packed.States) > 0 {
		stateFiles := output.Plain(text.Join(packed.States))
		s.notef("Left out %s. A stack takes over a state with: croft stack state push NAME FILE", stateFiles)
	}
	for _, warning := range packed.Warnings {
		s.warn(warning)
	}
}

// commitOf returns the commit that a directory is at, with "-dirty" if its files differ from that. It
// returns "" if git does not know the directory, or is not installed.
func commitOf(ctx context.Context, dir string) string {
	git := func(args ...string) (string, error) {
		printed, err := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-C", dir}, args...)...).Output()
		return strings.TrimSpace(string(printed)), err
	}
	commit, err := git("rev-parse", "--verify", "HEAD")
	if err != nil {
		return ""
	}
	if changed, err := git("status", "--porcelain", "--", "."); err != nil || changed != "" {
		return commit + "-dirty"
	}
	return commit
}

// fleetSources has the packed directories of a fleet's stacks. They are sent only if the controller lacks them.
type fleetSources struct {
	byDigest map[string]packedDir
}

type packedDir struct {
	archive.Module
	dir string
}

// packFleetSources packs each directory once, and gives each stack the digest of its own. The fleet
// file is left out, since it changes with every stack, and may have their secrets.
func packFleetSources(declared fleet.Fleet, fleetPath string) (fleetSources, error) {
	var leftOut []fs.FileInfo
	if info, err := os.Stat(fleetPath); err == nil {
		leftOut = append(leftOut, info)
	}

	sources := fleetSources{byDigest: map[string]packedDir{}}
	digestByDir := map[string]string{}
	for _, wanted := range declared.Stacks {
		if wanted.Source == nil {
			continue
		}
		dir := sourcePath(wanted.Dir, filepath.Dir(fleetPath))
		if err := checkWorkdir(dir, wanted.Source.Workdir); err != nil {
			return fleetSources{}, errors.Annotatef(err, "stack %q", wanted.Name)
		}
		if digestByDir[dir] == "" {
			digest, err := sources.add(dir, leftOut)
			if err != nil {
				return fleetSources{}, errors.Annotatef(err, "stack %q", wanted.Name)
			}
			digestByDir[dir] = digest
		}
		wanted.Source.Digest = digestByDir[dir]
	}
	return sources, nil
}

// add packs a directory, and returns its digest.
func (f fleetSources) add(dir string, leftOut []fs.FileInfo) (string, error) {
	packed, err := packModule(dir, ".", leftOut...)
	if err != nil {
		return "", err
	}
	digest, err := archive.Digest(packed.Archive)
	f.byDigest[digest] = packedDir{Module: packed, dir: dir}
	return digest, err
}

// attachArchives adds the archives that a controller has asked for to a fleet, and their commits to its stacks.
func (s *session) attachArchives(ctx context.Context, message *croftv1.Fleet, sources fleetSources, digests []string) error {
	if message.Archives == nil {
		message.Archives = map[string][]byte{}
	}
	commits := map[string]string{}
	for _, digest := range digests {
		packed, isKnown := sources.byDigest[digest]
		if !isKnown || message.GetArchives()[digest] != nil {
			return errors.New("the controller asks for a source that it was sent, or that the file lacks")
		}
		s.reportPacked(packed.Module)
		message.Archives[digest] = packed.Archive
		commits[digest] = commitOf(ctx, packed.dir)
	}

	for _, spec := range message.GetStacks() {
		if source := spec.GetSettings().GetSource(); slices.Contains(digests, source.GetDigest()) {
			source.Commit = commits[source.GetDigest()]
		}
	}
	return nil
}
