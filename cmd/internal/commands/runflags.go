package commands

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/croftworks/croft/worker/agent"
)

// databaseVariable keeps a database's password out of the list of processes.
const databaseVariable = "CROFT_DATABASE"

// runFlags are a controller's settings, as a command line has them.
type runFlags struct {
	network   agent.Network
	database  databaseFlag
	logFormat agent.LogFormat

	executor   *executorFlags
	noExecutor bool

	// remembered are the flags that hold for later starts too, and passing those that do not.
	remembered, passing *pflag.FlagSet
}

func newRunFlags(command *cobra.Command) *runFlags {
	f := &runFlags{executor: newExecutorFlags("executor-"), remembered: pflag.NewFlagSet("network", pflag.ContinueOnError)}
	f.remembered.StringVar(&f.network.Listen, "listen", "", "HOST:PORT to listen on; it is remembered (at first "+agent.DefaultListen+")")
	f.remembered.StringArrayVar(&f.network.Advertise, "advertise", nil, "HOST[:PORT] that agents dial; repeat it for several; they are remembered")
	f.remembered.StringVar(&f.network.Metrics, "metrics-listen", "", "HOST:PORT for /metrics, /healthz and /readyz with no TLS or token, or none; it is remembered")
	f.remembered.StringVar(&f.network.TLSCert, "tls-cert", "", "a public certificate for browsers and curl, or none; it is remembered")
	f.remembered.StringVar(&f.network.TLSKey, "tls-key", "", "the key of that certificate")
	f.passing = f.executor.set
	f.passing.BoolVar(&f.noExecutor, "no-executor", false, "run no jobs in the controller; only separate executors do")
	logFormatFlag(f.passing, &f.logFormat)
	command.Flags().AddFlagSet(f.remembered)
	command.Flags().AddFlagSet(f.passing)
	f.database.add(command)
	return f
}

func logFormatFlag(set *pflag.FlagSet, format *agent.LogFormat) {
	set.Var(format, "log-format", "how to write the log (default text)")
}

// resolve checks the flags, and makes the paths in them absolute.
func (f *runFlags) resolve() (config agent.ControllerConfig, err error) {
	for _, path := range []*string{&f.network.TLSCert, &f.network.TLSKey} {
		if *path != "" && *path != agent.None {
			*path = absolute(*path, ".")
		}
	}
	config = agent.ControllerConfig{Network: f.network, LogFormat: f.logFormat}
	settings, executorErr := f.executor.resolve()
	if !f.noExecutor {
		config.Executor = &settings
	}
	config.Database, err = f.database.resolve()
	return config, cmp.Or(usage(f.network.Validate()), executorErr, err)
}

// arguments returns the flags of a set that were given, for a controller in the background.
func arguments(set *pflag.FlagSet) (args []string) {
	set.VisitAll(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			values = list.GetSlice()
		}
		for i := 0; i < len(values) && flag.Changed; i++ {
			args = append(args, "--"+flag.Name+"="+values[i])
		}
	})
	return args
}

type databaseFlag string

func (f *databaseFlag) add(command *cobra.Command) {
	command.Flags().StringVar((*string)(f), "database", "", "a postgres:// URL, in the place of SQLite; else $"+databaseVariable+"; it is remembered")
}

// resolve also takes the variable away, so that no plugin or engine inherits it.
func (f *databaseFlag) resolve() (agent.Database, error) {
	*f = cmp.Or(*f, databaseFlag(strings.TrimSpace(os.Getenv(databaseVariable))))
	_ = os.Unsetenv(databaseVariable)
	if *f == "" {
		return "", nil
	}
	return agent.Database(*f), usage(agent.Database(*f).Validate())
}
