package terraform

import (
	"bytes"
	"cmp"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A job gets the means to read other stacks' outputs only if its code asks for those, since a changed
// SSL_CERT_DIR also reaches every program that the job runs.

const (
	remoteStateType = "terraform_remote_state"

	certificateDirsVariable = "SSL_CERT_DIR"

	// systemCertificateDirs are where Go looks on Linux if that variable is not set.
	systemCertificateDirs = "/etc/ssl/certs:/etc/pki/tls/certs"
)

// AllowRemoteState lets the later steps reach the controller, if any module reads a remote state. It must
// come after Init, which fetches modules. Dialled are the addresses at which the executor reaches the controller.
func (w *Workspace) AllowRemoteState(dialled []string) error {
	access := w.Order.StateAccess
	if access.Token == "" || !w.readsRemoteState() {
		return nil
	}
	if err := w.replaceEngineFile(authorityDir, "ca.crt", access.CACert); err != nil {
		return err
	}

	trusted := cmp.Or(w.Order.Env[certificateDirsVariable], os.Getenv(certificateDirsVariable), systemCertificateDirs)
	w.remoteStateEnv = []string{certificateDirsVariable + "=" + trusted + ":" + w.workPath(authorityDir)}
	for _, name := range tokenVariables(slices.Concat(access.Addresses, dialled)) {
		if _, stackHasOwn := w.Order.Env[name]; !stackHasOwn {
			w.remoteStateEnv = append(w.remoteStateEnv, name+"="+access.Token)
		}
	}
	return nil
}

// readsRemoteState reports whether any file of configuration names the data source, even in a comment. A
// destroy also reads one that only the state still has.
func (w *Workspace) readsRemoteState() bool {
	found := bytes.Contains(w.Order.State, []byte(remoteStateType))
	_ = filepath.WalkDir(w.workPath(moduleDir), func(path string, _ fs.DirEntry, err error) error {
		if found {
			return fs.SkipAll
		}
		if err == nil && isSourceFile(path) {
			content, _ := w.readUntrustedFile(path, maxSourceFileSize) // The engine complains of what cannot be read.
			found = bytes.Contains(content, []byte(remoteStateType))
		}
		return nil
	})
	return found
}

// hostEscapes spell a host as the name of a variable has it. A colon has no spelling, and stays.
var hostEscapes = strings.NewReplacer("-", "__", ".", "_")

// tokenVariables names the variables in which an engine looks for the tokens of some HOST:PORT pairs.
func tokenVariables(addresses []string) []string {
	var names []string
	for _, address := range addresses {
		spellings := []string{address}
		if host, port, _ := net.SplitHostPort(address); net.ParseIP(host).IsLoopback() {
			spellings = append(spellings, "localhost:"+port)
		}
		for _, spelling := range spellings {
			names = append(names, "TF_TOKEN_"+hostEscapes.Replace(strings.TrimSuffix(spelling, ":443")))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
