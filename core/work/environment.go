package work

import (
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// The variables that a machine's agent sets for every script.
const (
	// DirVariable names the directory of the machine's scripts and files.
	DirVariable = "CROFT_DIR"

	// BusyVariable names the file that a script makes to say that the machine is busy.
	BusyVariable = "CROFT_BUSY_FILE"

	// DrainVariable names the file that exists once the machine is to go.
	DrainVariable = "CROFT_DRAIN_FILE"
)

// reservedVariables are those that a recipe may not set. DrainVariable is not among them, since a stored
// recipe may have it.
var reservedVariables = []string{
	"CROFT_MODEL", "CROFT_POOL", "CROFT_MACHINE", "CROFT_NAME", "CROFT_INDEX", DirVariable, BusyVariable,
}

// maxEnvSize bounds the names and values of a recipe's variables together, in bytes.
const maxEnvSize = 96 << 10

var (
	userPattern     = text.Pattern(`^([A-Za-z_][A-Za-z0-9_.-]{0,31}|[0-9]{1,9}(:[0-9]{1,9})?)?$`)
	variablePattern = text.Pattern(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// CheckUser refuses what is neither a user's name, nor UID or UID:GID. The empty name is root.
func CheckUser(user string) error {
	if !userPattern().MatchString(user) {
		return errors.Errorf("user %q is neither a name, nor UID or UID:GID", text.Line(user))
	}
	return nil
}

// CheckVariable refuses a variable that cannot be in a script's environment.
func CheckVariable(name, value string) error {
	switch {
	case !variablePattern().MatchString(name):
		return errors.Errorf("%q is not a name for an environment variable", text.Line(name))
	case slices.Contains(reservedVariables, name):
		return errors.Errorf("%s is set by Croft", name)
	case strings.ContainsRune(value, 0):
		return errors.Errorf("the value of %s is not text", name)
	}
	return nil
}

// checkEnv refuses variables of which one is bad, or that are too large together.
func checkEnv(env map[string]string) error {
	size := 0
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if err := CheckVariable(name, env[name]); err != nil {
			return err
		}
		size += len(name) + len(env[name])
	}
	if size > maxEnvSize {
		return errors.Errorf("env has more than %d KiB", maxEnvSize>>10)
	}
	return nil
}
