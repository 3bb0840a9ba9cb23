package work

import (
	"slices"
	"strings"

	"github.com/juju/errors"
)

// Recipe is the part of a machine's work that is fixed for its life.
//
// Its JSON is stored, and goes into the digest by which a pool tells outdated machines. So a new
// field must be left out of the JSON while it is unset, and its default must be its zero value.
// Otherwise an upgrade of Croft would replace every machine of every pool.
type Recipe struct {
	// Files are in the order of their paths.
	Files []File `json:"files,omitempty"`

	// Setup prepares the machine, and Run is its work.
	Setup Script `json:"setup,omitempty"`
	Run   Script `json:"run,omitempty"`

	// User is who runs the Run script. It is empty for root.
	User string `json:"user,omitempty"`

	// Env has variables for all the scripts.
	Env map[string]string `json:"env,omitempty"`

	// SecretEnv names those of them whose values are sensitive outputs of stacks. Only the controller
	// sets and reads it.
	SecretEnv []string `json:"secret_env,omitempty"`

	// Credentials names the credentials that the Run script gets, and SetupCredentials the
	// credentials that the setup and teardown scripts get.
	Credentials      []string `json:"credentials,omitempty"`
	SetupCredentials []string `json:"setup_credentials,omitempty"`
}

// IsZero reports whether the recipe has nothing in it.
func (r Recipe) IsZero() bool {
	hasScripts := r.Setup != "" || r.Run != ""
	hasCredentials := len(r.Credentials) > 0 || len(r.SetupCredentials) > 0
	return !hasScripts && !hasCredentials && r.User == "" && len(r.Files) == 0 && len(r.Env) == 0 && len(r.SecretEnv) == 0
}

// Normalize rewrites a recipe so that recipes which mean the same are equal. It refuses a recipe
// that no machine could follow.
func (r *Recipe) Normalize() error {
	if r.User == "root" || r.User == "0" {
		r.User = ""
	}
	r.Credentials = sortedSet(r.Credentials)
	r.SetupCredentials = sortedSet(r.SetupCredentials)

	if err := r.Setup.Set(string(r.Setup)); err != nil {
		return err
	}
	if err := r.Run.Set(string(r.Run)); err != nil {
		return err
	}
	if err := CheckUser(r.User); err != nil {
		return err
	}
	if err := checkEnv(r.Env); err != nil {
		return err
	}
	return normalizeFiles(r.Files)
}

// sortedSet returns a sorted copy of names, without repeats.
func sortedSet(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// maxScriptSize bounds a script, in bytes.
const maxScriptSize = 64 << 10

// Script is the text of a script.
type Script string

// Set implements option.Value. It drops Windows line endings and the space around the text, so
// that neither makes two scripts differ.
func (s *Script) Set(source string) error {
	if len(source) > maxScriptSize || strings.ContainsRune(source, 0) {
		return errors.Errorf("a script is text of at most %d KiB; put a longer one in files", maxScriptSize>>10)
	}
	source = strings.ReplaceAll(source, "\r\n", "\n")
	*s = Script(strings.TrimSpace(source))
	return nil
}

// String implements option.Value.
func (s Script) String() string { return string(s) }
