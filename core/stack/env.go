package stack

import (
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// maxEnvValueKiB leaves room for a name within the 128 KiB that Linux passes for each variable.
const maxEnvValueKiB = 120

var (
	envNamePattern = text.Pattern(`^[A-Za-z_][A-Za-z0-9_.-]*$`)

	// reservedEnv are variables that would put the state, or the providers, where Croft does not
	// look.
	reservedEnv = []string{"TF_CLI_CONFIG_FILE", "TF_DATA_DIR", "TF_ENCRYPTION", "TF_PLUGIN_CACHE_DIR"}

	// reservedArgs matches the engine's flags that would do the same from inside TF_CLI_ARGS.
	reservedArgs = text.Pattern(`(^|[\s"'])--?(state|backend|chdir)`)

	// destroyArg matches the flag that would make a destroy of what Croft takes for an apply.
	destroyArg = text.Pattern(`(^|[\s"'])--?destroy`)
)

// CheckEnv refuses an environment variable that a stack cannot give to an engine.
func CheckEnv(name, value string) error {
	switch {
	case !envNamePattern().MatchString(name):
		return errors.Errorf("%q is not a name for an environment variable", name)
	case strings.ContainsRune(value, 0) || len(value) > maxEnvValueKiB<<10:
		return errors.Errorf("the value of %s is not text of at most %d KiB", name, maxEnvValueKiB)
	case name == "TF_WORKSPACE":
		return errors.Errorf("a stack cannot set %s; give it --workspace", name)
	case slices.Contains(reservedEnv, name):
		return errors.Errorf("a stack cannot set %s: its executor decides that", name)
	case strings.HasPrefix(name, "TF_CLI_ARGS") && reservedArgs().MatchString(value):
		return errors.Errorf("%s cannot move the state: Croft keeps it", name)
	case strings.HasPrefix(name, "TF_CLI_ARGS") && destroyArg().MatchString(value):
		return errors.Errorf("%s cannot have -destroy; use: croft stack destroy", name)
	}
	return nil
}
