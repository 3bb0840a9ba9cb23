package commands

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/juju/errors"
	"github.com/spf13/pflag"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/privatenet"
	"github.com/croftworks/croft/worker/executor"
)

// executorFlags are the flags for an executor's settings. They serve both a separate executor and
// a controller's built-in one.
type executorFlags struct {
	// direct has the settings that a flag sets as they are. The method settings adds the others.
	direct executor.Settings

	kinds          []string
	allow          []string
	noDownload     bool
	signingKeyFile string

	// enginePaths and mirrorURLs point to the values of the two flags that each engine has.
	enginePaths map[template.EngineName]*string
	mirrorURLs  map[template.EngineName]*string
}

// addExecutorFlags adds the flags for an executor to a set, each with a prefix before its name.
func addExecutorFlags(set *pflag.FlagSet, prefix string) *executorFlags {
	defaults := executor.DefaultSettings()
	f := &executorFlags{
		direct:      defaults,
		enginePaths: map[template.EngineName]*string{},
		mirrorURLs:  map[template.EngineName]*string{},
	}

	set.IntVar(&f.direct.Concurrency, prefix+"concurrency", defaults.Concurrency, "how many jobs to run at once")
	set.BoolVar(&f.direct.Sandbox, prefix+"sandbox", defaults.Sandbox,
		"run engines under bubblewrap, where each sees only its own job; =false lets jobs reach this host")
	set.StringSliceVar(&f.allow, prefix+"allow", nil, "HOST:PORT pairs that a sandbox's private network may reach all the same")
	set.BoolVar(&f.direct.Debug, prefix+"debug", false,
		"head each job's log with the host, executor, engine and sandbox")
	set.Var(newDurationValue(&f.direct.ExitTimeout), prefix+"exit-timeout",
		"how long an engine has to stop before it is killed")
	set.StringVar(&f.direct.CacheDir, prefix+"cache-dir", "",
		"where providers and downloaded engines are kept; else in the work directory")
	set.StringSliceVar(&f.kinds, prefix+"kinds", text.Strings(defaults.Kinds), "the kinds of job to take")
	set.BoolVar(&f.noDownload, prefix+"no-download", false, "never download an engine")
	set.StringVar(&f.signingKeyFile, prefix+"signing-key", "",
		"an OpenPGP key that downloads must be signed with, in the place of their makers'")

	for _, engine := range template.EngineNames() {
		name := prefix + string(engine)
		f.enginePaths[engine] = set.String(name, "", fmt.Sprintf("the program to use in the place of %s on PATH", engine))
		f.mirrorURLs[engine] = set.String(name+"-mirror", "", fmt.Sprintf("the URL to download %s from", engine))
	}
	return f
}

// settings checks the flags, and returns the settings that they choose.
func (f *executorFlags) settings() (executor.Settings, error) {
	if err := f.makePathsAbsolute(); err != nil {
		return executor.Settings{}, err
	}

	settings := f.direct
	settings.Kinds = text.As[job.Kind](f.kinds)
	settings.Download = !f.noDownload
	settings.Engines = map[template.EngineName]string{}
	settings.Mirrors = map[template.EngineName]string{}
	for _, engine := range template.EngineNames() {
		settings.Engines[engine] = *f.enginePaths[engine]
		settings.Mirrors[engine] = *f.mirrorURLs[engine]
	}
	if err := settings.Validate(); err != nil {
		return executor.Settings{}, asUsageError(err)
	}
	allow, err := privatenet.ParseAllow(f.allow...)
	if err != nil {
		return executor.Settings{}, asUsageError(err)
	}
	settings.Allow = allow

	if f.signingKeyFile != "" {
		key, err := os.ReadFile(f.signingKeyFile)
		if err != nil {
			return executor.Settings{}, errors.Annotate(err, "cannot read the signing key")
		}
		settings.SigningKey = key
	}
	return settings, nil
}

// makePathsAbsolute changes the values of the flags themselves, because a controller remembers
// those values, and may later be started from another directory.
func (f *executorFlags) makePathsAbsolute() error {
	paths := []*string{&f.direct.CacheDir, &f.signingKeyFile}
	for _, path := range f.enginePaths {
		paths = append(paths, path)
	}

	for _, path := range paths {
		if *path == "" {
			continue
		}
		absolute, err := filepath.Abs(*path)
		if err != nil {
			return errors.Trace(err)
		}
		*path = absolute
	}
	return nil
}
