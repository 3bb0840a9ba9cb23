package commands

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/croftworks/croft/internal/logformat"
	"github.com/croftworks/croft/worker/controller"
)

// databaseVariable keeps a database's password out of the list of processes.
const databaseVariable = "CROFT_DATABASE"

// runFlags are a controller's settings, as a command line has them.
type runFlags struct {
	network   controller.Network
	database  databaseFlag
	logFormat logformat.Format

	executor   *executorFlags
	noExecutor bool

	// All flags hold for later starts too. The controller itself remembers those of its network, and
	// the home remembers the options, which are the rest.
	networkFlags, options *pflag.FlagSet
}

func newRunFlags(command *cobra.Command) *runFlags {
	f := &runFlags{executor: newExecutorFlags("executor-"), networkFlags: pflag.NewFlagSet("network", pflag.ContinueOnError)}
	f.networkFlags.StringVar(&f.network.Listen, "listen", "", "HOST:PORT to listen on; it is remembered (at first "+controller.DefaultListen+")")
	f.networkFlags.StringArrayVar(&f.network.Advertise, "advertise", nil,
		"HOST[:PORT] that agents dial; repeat it for several, or none; they are remembered")
	f.networkFlags.StringVar(&f.network.Metrics, "metrics-listen", "",
		"HOST:PORT for /metrics, /healthz and /readyz with no TLS or token, or none; it is remembered")
	f.networkFlags.StringVar(&f.network.TLSCert, "tls-cert", "", "a public certificate for browsers and curl, or none; it is remembered")
	f.networkFlags.StringVar(&f.network.TLSKey, "tls-key", "", "the key of that certificate")
	f.options = f.executor.set
	f.options.BoolVar(&f.noExecutor, "no-executor", false, "run no jobs in the controller; only separate executors do; it is remembered")
	logFormatFlag(f.options, &f.logFormat)
	command.Flags().AddFlagSet(f.networkFlags)
	command.Flags().AddFlagSet(f.options)
	f.database.add(command)
	return f
}

func logFormatFlag(set *pflag.FlagSet, format *logformat.Format) {
	set.Var(format, "log-format", "how to write the log (default text)")
}

// resolve checks the flags, and makes the paths in them absolute.
func (f *runFlags) resolve() (config controller.Config, err error) {
	for _, path := range []*string{&f.network.TLSCert, &f.network.TLSKey} {
		if *path != "" && *path != controller.None {
			*path = absolute(*path, ".")
		}
	}
	config = controller.Config{Network: f.network, LogFormat: f.logFormat}
	if err := f.network.Validate(); err != nil {
		return config, usage(err)
	}
	settings, err := f.executor.resolve()
	if err != nil {
		return config, err
	}
	if !f.noExecutor {
		config.Executor = &settings
	}
	config.Database, err = f.database.resolve()
	return config, err
}

// arguments returns the flags of a set that were given, for a controller in the background.
func arguments(set *pflag.FlagSet) (args []string) {
	set.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed {
			return
		}
		for _, value := range flagValues(flag) {
			args = append(args, "--"+flag.Name+"="+value)
		}
	})
	return args
}

// flagValues returns what must be given to a flag, in turn, for it to have the value that it has.
func flagValues(flag *pflag.Flag) []string {
	if list, isList := flag.Value.(pflag.SliceValue); isList {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

type databaseFlag string

func (f *databaseFlag) add(command *cobra.Command) {
	command.Flags().StringVar((*string)(f), "database", "", "a postgres:// URL, in the place of SQLite; else $"+databaseVariable+"; it is remembered")
}

// resolve also takes the variable away, so that no plugin or engine inherits it.
func (f *databaseFlag) resolve() (controller.Database, error) {
	*f = cmp.Or(*f, databaseFlag(strings.TrimSpace(os.Getenv(databaseVariable))))
	_ = os.Unsetenv(databaseVariable)
	if *f == "" {
		return "", nil
	}
	return controller.Database(*f), usage(controller.Database(*f).Validate())
}
