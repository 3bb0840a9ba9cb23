package commands

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/logformat"
	"github.com/croftworks/croft/worker/executor"
	"github.com/croftworks/croft/worker/executoragent"
)

func newExecutor(s *session) *cobra.Command {
	return group("executor", "Run and list the executors of jobs", newExecutorRun(s), newExecutorList(s), newExecutorGuard(s))
}

// executorFlags are an executor's settings, as a command line has them.
type executorFlags struct {
	set      *pflag.FlagSet
	settings executor.Settings

	kinds            []string
	engines, mirrors map[template.EngineName]*string
	noDownload       bool
	keyFile          string
}

func newExecutorFlags(prefix string) *executorFlags {
	set := pflag.NewFlagSet("executor", pflag.ContinueOnError)
	f := &executorFlags{set: set, settings: executor.DefaultSettings(), engines: map[template.EngineName]*string{}, mirrors: map[template.EngineName]*string{}}
	set.IntVar(&f.settings.Concurrency, prefix+"concurrency", f.settings.Concurrency, "how many jobs to run at once")
	set.BoolVar(&f.settings.Sandbox, prefix+"sandbox", f.settings.Sandbox,
		"run engines under bubblewrap, where each sees only its own job; =false lets jobs reach this host")
	set.BoolVar(&f.settings.Debug, prefix+"debug", false, "head each job's log with the host, executor, engine and sandbox")
	set.Var(durationFlag(&f.settings.ExitTimeout), prefix+"exit-timeout", "how long an engine has to stop before it is killed")
	set.StringSliceVar(&f.kinds, prefix+"kinds", text.Strings(f.settings.Kinds), "the kinds of job to take")
	set.StringVar(&f.settings.CacheDir, prefix+"cache-dir", "", "where providers and downloaded engines are kept; else in the work directory")
	set.BoolVar(&f.noDownload, prefix+"no-download", false, "never download an engine")
	set.StringVar(&f.keyFile, prefix+"signing-key", "", "an OpenPGP key that downloads must be signed with, in the place of their makers'")
	for _, name := range template.EngineNames() {
		f.engines[name] = set.String(prefix+string(name), "", fmt.Sprintf("the program to use in the place of %s on PATH", name))
		f.mirrors[name] = set.String(prefix+string(name)+"-mirror", "", fmt.Sprintf("the URL to download %s from", name))
	}
	return f
}

// resolve makes the paths in the flags absolute, and checks the rest.
func (f *executorFlags) resolve() (executor.Settings, error) {
	settings := &f.settings
	settings.Kinds, settings.Download = text.As[job.Kind](f.kinds), !f.noDownload
	settings.Engines, settings.Mirrors = map[template.EngineName]string{}, map[template.EngineName]string{}
	paths := slices.AppendSeq([]*string{&settings.CacheDir, &f.keyFile}, maps.Values(f.engines))
	for _, path := range paths {
		if *path == "" {
			continue
		}
		resolved, err := filepath.Abs(*path)
		if err != nil {
			return executor.Settings{}, errors.Trace(err)
		}
		*path = resolved
	}
	for _, name := range template.EngineNames() {
		settings.Engines[name] = *f.engines[name]
		settings.Mirrors[name] = *f.mirrors[name]
	}
	if err := settings.Validate(); err != nil {
		return executor.Settings{}, usage(err)
	}
	if f.keyFile != "" {
		key, err := os.ReadFile(f.keyFile)
		if err != nil {
			return executor.Settings{}, errors.Annotate(err, "cannot read the signing key")
		}
		settings.SigningKey = key
	}
	return *settings, nil
}

func newExecutorRun(s *session) *cobra.Command {
	var dir string
	var logFormat logformat.Format
	flags := newExecutorFlags("")
	command := &cobra.Command{
		Use: "run", Short: "Run an executor in the foreground, with the token in $CROFT_TOKEN",
		Long: `Run an executor in the foreground, with the token in $CROFT_TOKEN. Keep its work
directory: after a crash, the states of its jobs are delivered from there.

SIGTERM or Ctrl-C takes no new jobs, and finishes the running ones. A second
cancels them.`,
		Example: `  CROFT_TOKEN=$(cat lab.token) croft executor run --work-dir /var/lib/croft-executor`,
		Args:    takes(0, 0),
		RunE: s.local(func(ctx context.Context, _ []string) (err error) {
			config := executoragent.Config{Hidden: []string{string(s.home)}, Version: version, Log: s.err, LogFormat: logFormat}
			if config.Settings, err = flags.resolve(); err != nil {
				return err
			}
			if os.Getenv(tokenVariable) == "" {
				return errors.Errorf("an executor needs a token in %s; make one with: croft token create NAME --role executor", tokenVariable)
			}
			if config.Login, err = api.ParseLogin(os.Getenv(tokenVariable)); err != nil {
				return errors.Annotate(err, "bad "+tokenVariable)
			}
			if config.Dir, err = filepath.Abs(dir); err != nil {
				return errors.Trace(err)
			}
			if config.Executable, err = os.Executable(); err != nil {
				return errors.Trace(err)
			}
			return s.runExecutor(ctx, config)
		}),
	}
	command.Flags().StringVar(&dir, "work-dir", "", "a directory of its own, which outlives it")
	command.Flags().AddFlagSet(flags.set)
	logFormatFlag(command.Flags(), &logFormat)
	_ = command.MarkFlagRequired("work-dir")
	return command
}

func (s *session) runExecutor(ctx context.Context, config executoragent.Config) error {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)
	if ctx.Err() != nil {
		return errors.Trace(ctx.Err())
	}
	running, err := executoragent.Start(config)
	if err != nil {
		return err
	}
	go func() { // it ends with the process
		<-signals
		s.notef("Taking no new jobs, and finishing the running ones. Another signal cancels them.")
		running.Drain()
		<-signals
		signal.Stop(signals) // a third ends the process, and its guard stops the engines
		s.notef("Canceling the running jobs.")
		running.Kill()
	}()
	return running.Wait()
}

// newExecutorGuard is the command that an executor starts to outlive it.
func newExecutorGuard(s *session) *cobra.Command {
	return &cobra.Command{
		Use: "guard DIR RUN EXIT-TIMEOUT", Short: "Stop an executor's engines once standard input closes", Hidden: true, Args: takes(3, 3),
		RunE: func(_ *cobra.Command, args []string) error {
			timeout, err := time.ParseDuration(args[2])
			if err == nil {
				signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
				executor.StandGuard(s.in, args[0], args[1], timeout)
			}
			return usage(err)
		},
	}
}

func newExecutorList(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "list", Short: "List the executors that are connected", Example: "  croft executor list", Args: takes(0, 0),
		RunE: s.remote(func(ctx context.Context, _ []string) error {
			response, err := s.client.ListExecutors(ctx, &croftv1.ListExecutorsRequest{})
			if err != nil {
				return err
			}
			data := each(response.GetExecutors(), func(e *croftv1.Executor) output.Object {
				return output.Fields(e.GetOffer()).Without("run").With("id", e.GetId()).With("name", e.GetName()).With("tags", output.Fields(e)["tags"])
			})
			return s.print(output.Object{"executors": data}, func() { s.executorTable(response.GetExecutors()) })
		}),
	})
}

func (s *session) executorTable(executors []*croftv1.Executor) {
	table := output.NewTable("EXECUTOR", "HOST", "STATUS", "JOBS", "TAGS", "KINDS", "ENGINES", "SANDBOX")
	for _, e := range executors {
		offer := e.GetOffer()
		status, sandbox, engines := "ready", "no", each(offer.GetEngines(), engineText)
		if offer.GetDraining() {
			status = "stopping"
		}
		if offer.GetSandbox() {
			sandbox = "yes"
		}
		if offer.GetSandboxError() != "" {
			sandbox = "broken"
			s.warn(fmt.Sprintf("executor %s refuses plans and applies: %s", e.GetId(), offer.GetSandboxError()))
		}
		if offer.GetDownloads() {
			engines = append(engines, "downloads")
		}
		table.Row(e.GetName()+"/"+offer.GetPlace(), offer.GetHost(), status, fmt.Sprintf("%d/%d", len(offer.GetJobs()), offer.GetConcurrency()),
			cmp.Or(job.Tags(e.GetTags()).String(), "-"), strings.Join(offer.GetKinds(), ","), cmp.Or(strings.Join(engines, ", "), "-"), sandbox)
	}
	table.Print(s.out)
}
