package terraform

import (
	"os"
	"slices"
)

// cliConfigVariable names the file with an engine's own settings, such as its provider mirrors.
const cliConfigVariable = "TF_CLI_CONFIG_FILE"

var (
	certificateVariables = []string{"SSL_CERT_FILE", "SSL_CERT_DIR"}
	proxyVariables       = []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"}

	// inheritedVariables are all that an engine gets of its executor's environment.
	inheritedVariables = slices.Concat(certificateVariables, proxyVariables, []string{
		"PATH", "TMPDIR", "LANG", "TZ", cliConfigVariable, "NO_PROXY", "no_proxy",
	})
)

// engineEnvironment returns an engine's environment as NAME=VALUE pairs. Of two pairs with one
// name the later counts, so a job's variables override the inherited ones.
func engineEnvironment(home string, jobVariables map[string]string) []string {
	env := []string{"HOME=" + home}
	for _, name := range inheritedVariables {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range jobVariables {
		env = append(env, name+"="+value)
	}
	return append(env, "CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0")
}
