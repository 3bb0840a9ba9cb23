// Package enginelogin saves a token where tofu and terraform look for it, as their own login does.
package enginelogin

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/durable"
)

// ConfigVariable names a file of settings. While it is set, the engines read no other.
const ConfigVariable = "TF_CLI_CONFIG_FILE"

const fileName = "credentials.tfrc.json"

// Save stores the token for a host, and returns the file's path. All else in that file stays as it is.
func Save(hostname, token string) (string, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return "", errors.Trace(err)
	}
	dir := filepath.Join(home, ".terraform.d")

	// OpenTofu uses a directory of its own only while that one does not exist. Making it would hide the other.
	_, err = os.Stat(dir)
	tofuDir := filepath.Join(os.Getenv("XDG_CONFIG_HOME"), "opentofu")
	if errors.Is(err, fs.ErrNotExist) && filepath.IsAbs(tofuDir) && exists(tofuDir) {
		dir = tofuDir
	}

	path := filepath.Join(dir, fileName)
	return path, errors.Annotate(saveIn(path, hostname, token), path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func saveIn(path, hostname, token string) error {
	// The file may be a link into a repository of dotfiles, and stays one.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return errors.Trace(err)
	}
	content, err = withToken(content, hostname, token)
	if err != nil {
		return err
	}

	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return errors.Trace(err)
	}
	return durable.WriteFile(path, content)
}

// An object is one of JSON, whose values are kept as they are.
type object map[string]json.RawMessage

func parseObject(encoded string) (object, error) {
	var parsed object
	if strings.TrimSpace(encoded) != "" {
		if err := json.Unmarshal([]byte(encoded), &parsed); err != nil {
			return nil, errors.Annotate(err, "it is not a file of credentials")
		}
	}
	if parsed == nil {
		return object{}, nil
	}
	return parsed, nil
}

// withToken returns the content of a file of credentials, with the token for one host.
func withToken(content []byte, hostname, token string) ([]byte, error) {
	decoded, err := text.Decode(content)
	if err != nil {
		return nil, err
	}
	file, err := parseObject(decoded)
	if err != nil {
		return nil, err
	}
	hosts, err := parseObject(string(file["credentials"]))
	if err != nil {
		return nil, err
	}

	// What was decoded from JSON always encodes, and so do strings.
	hosts[hostname], _ = json.Marshal(map[string]string{"token": token})
	file["credentials"], _ = json.Marshal(hosts)
	encoded, _ := json.MarshalIndent(file, "", "  ")
	return append(encoded, '\n'), nil
}
