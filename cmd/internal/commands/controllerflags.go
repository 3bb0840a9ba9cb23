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

// databaseVariable can stand in for --database, and keeps a password out of the list of processes.
const databaseVariable = "CROFT_DATABASE"

// builtInExecutorPrefix begins the names of the flags for a controller's built-in executor.
const builtInExecutorPrefix = "executor-"

// controllerFlags are the flags with which croft up and croft controller run start a controller.
// All of them hold for later starts too.
type controllerFlags struct {
	// networkSet has the flags that fill in network. The controller itself remembers them.
	networkSet *pflag.FlagSet
	network    controller.Network

	// optionSet has the flags for the log and for the built-in executor. The home remembers them:
	// see rememberedflags.go.
	optionSet  *pflag.FlagSet
	logFormat  logformat.Format
	executor   *executorFlags
	noExecutor bool

	// databaseURL is in neither set, since it may hold a password. The controller remembers it.
	databaseURL string
}

// addControllerFlags gives a command the flags for starting a controller.
func addControllerFlags(command *cobra.Command) *controllerFlags {
	f := &controllerFlags{
		networkSet: pflag.NewFlagSet("network", pflag.ContinueOnError),
		optionSet:  pflag.NewFlagSet("options", pflag.ContinueOnError),
	}

	f.networkSet.StringVar(&f.network.Listen, "listen", "",
		"HOST:PORT to listen on; it is remembered (at first "+controller.DefaultListen+")")
	f.networkSet.StringArrayVar(&f.network.Advertise, "advertise", nil,
		"HOST[:PORT] that agents dial; repeat it for several, or none; they are remembered")
	f.networkSet.StringVar(&f.network.Metrics, "metrics-listen", "",
		"HOST:PORT for /metrics, /healthz and /readyz with no TLS or token, or none; it is remembered")
	f.networkSet.StringVar(&f.network.TLSCert, "tls-cert", "",
		"a public certificate for browsers and curl, or none; it is remembered")
	f.networkSet.StringVar(&f.network.TLSKey, "tls-key", "", "the key of that certificate")

	f.executor = addExecutorFlags(f.optionSet, builtInExecutorPrefix)
	f.optionSet.BoolVar(&f.noExecutor, "no-executor", false,
		"run no jobs in the controller; only separate executors do; it is remembered")
	addLogFormatFlag(f.optionSet, &f.logFormat)

	command.Flags().AddFlagSet(f.networkSet)
	command.Flags().AddFlagSet(f.optionSet)
	addDatabaseFlag(command, &f.databaseURL)
	return f
}

// config checks the flags, and returns the part of a controller's config that they choose. Paths
// are made absolute in the flags themselves, so that they are remembered and passed on that way.
func (f *controllerFlags) config() (controller.Config, error) {
	for _, path := range []*string{&f.network.TLSCert, &f.network.TLSKey} {
		if *path != "" && *path != controller.None {
			*path = absolutePath(*path, workingDir)
		}
	}
	if err := f.network.Validate(); err != nil {
		return controller.Config{}, asUsageError(err)
	}
	executorSettings, err := f.executor.settings()
	if err != nil {
		return controller.Config{}, err
	}
	database, err := takeDatabase(f.databaseURL)
	if err != nil {
		return controller.Config{}, err
	}

	config := controller.Config{Network: f.network, Database: database, LogFormat: f.logFormat}
	if !f.noExecutor {
		config.Executor = &executorSettings
	}
	return config, nil
}

// arguments returns the flags that the user gave, to be passed on to a controller in the
// background. The database is not among them: it is passed on in the environment.
func (f *controllerFlags) arguments() []string {
	var args []string
	addIfGiven := func(flag *pflag.Flag) {
		if !flag.Changed {
			return
		}
		for _, value := range flagValues(flag) {
			args = append(args, "--"+flag.Name+"="+value)
		}
	}
	f.networkSet.VisitAll(addIfGiven)
	f.optionSet.VisitAll(addIfGiven)
	return args
}

func addLogFormatFlag(set *pflag.FlagSet, format *logformat.Format) {
	set.Var(format, "log-format", "how to write the log (default text)")
}

func addDatabaseFlag(command *cobra.Command, url *string) {
	command.Flags().StringVar(url, "database", "",
		"a postgres:// URL, in the place of SQLite; else $"+databaseVariable+"; it is remembered")
}

// takeDatabase returns the database that --database or else the environment names, or "" if neither
// does. It takes the variable out of the environment, so that no plugin or engine inherits it.
func takeDatabase(flagValue string) (controller.Database, error) {
	fromEnvironment := strings.TrimSpace(os.Getenv(databaseVariable))
	_ = os.Unsetenv(databaseVariable)

	database := controller.Database(cmp.Or(flagValue, fromEnvironment))
	if database == "" {
		return "", nil
	}
	if err := database.Validate(); err != nil {
		return "", asUsageError(err)
	}
	return database, nil
}
