package commands

import (
	"cmp"
	"context"
	"path/filepath"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/template"
)

// sourceFlags describe a directory that takes the place of a template.
type sourceFlags struct {
	dir           string
	workdir       string
	engineName    string
	engineVersion string
}

// addSourceFlags gives a command a flag of some name for a directory, and the flags that go with it.
func addSourceFlags(command *cobra.Command, f *sourceFlags, name, usage string) {
	flags := command.Flags()
	flags.Var(dirValue{flags: f}, name, usage)
	flags.StringVar(&f.workdir, "workdir", "", "where the root module is in that directory; else where the stack has had it")
	flags.StringVar(&f.engineName, "engine", "", "tofu or terraform, for that directory; else the stack's")
	flags.StringVar(&f.engineVersion, "engine-version", "", "the exact version of that engine")
	command.MarkFlagsMutuallyExclusive(name, "template")
	completeFlag(command, "engine", completeFrom(template.EngineNames()))
}

// A dirValue is the pflag.Value of a directory. It refuses an empty one, as from a shell variable that is not set.
type dirValue struct{ flags *sourceFlags }

func (v dirValue) Set(dir string) error {
	if dir == "" {
		return errors.New("it needs a directory")
	}
	v.flags.dir = dir
	return nil
}

func (v dirValue) String() string { return v.flags.dir }
func (dirValue) Type() string     { return "string" }

// completeSource packs the directory that the flags name, if they name one.
func (s *session) completeSource(ctx context.Context, stackName string, f *stackEditFlags) error {
	flags := f.source
	if flags.dir == "" {
		if flags != (sourceFlags{}) {
			return usageErrorf("--workdir, --engine and --engine-version go with a directory, and the command names none")
		}
		return nil
	}

	// A stack that is being added has no version to take after.
	detail, err := s.getStack(ctx, stackName)
	if err != nil && connect.CodeOf(err) != connect.CodeNotFound {
		return err
	}
	source := &croftv1.Source{
		Workdir: filepath.ToSlash(filepath.Clean(cmp.Or(flags.workdir, detail.GetVersion().GetWorkdir()))),
		Engine:  &croftv1.Engine{Name: flags.engineName, Version: flags.engineVersion},
		Commit:  commitOf(ctx, flags.dir),
	}
	if flags.engineName == "" && flags.engineVersion == "" {
		source.Engine = detail.GetVersion().GetEngine()
	}

	packed, err := packModule(flags.dir, source.GetWorkdir())
	if err != nil {
		return err
	}
	s.reportPacked(packed)
	source.Archive = packed.Archive
	f.edit.Source = source
	return nil
}
