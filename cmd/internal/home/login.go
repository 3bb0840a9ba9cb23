package home

import (
	"os"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api"
)

func (h Home) adminLoginFile() string  { return h.path("admin.login") }
func (h Home) remoteLoginFile() string { return h.path("remote.login") }

// AdminLogin returns the login of the local controller's admin. If there is none, the error is
// fs.ErrNotExist.
func (h Home) AdminLogin() (api.Login, error) {
	return readLogin(h.adminLoginFile())
}

// SaveAdminLogin stores the login of the local controller's admin.
func (h Home) SaveAdminLogin(login api.Login) error {
	return writeLine(h.adminLoginFile(), login.Encode())
}

// RemoteLogin returns the login that croft login stored, which commands use in the place of the
// admin's. If there is none, the error is fs.ErrNotExist.
func (h Home) RemoteLogin() (api.Login, error) {
	return readLogin(h.remoteLoginFile())
}

// HasRemoteLogin reports whether the home has a usable login from croft login.
func (h Home) HasRemoteLogin() bool {
	_, err := h.RemoteLogin()
	return err == nil
}

// SaveRemoteLogin stores what RemoteLogin returns.
func (h Home) SaveRemoteLogin(login api.Login) error {
	return writeLine(h.remoteLoginFile(), login.Encode())
}

// RemoveRemoteLogin forgets the login from croft login. If there is none, the error is
// fs.ErrNotExist.
func (h Home) RemoveRemoteLogin() error {
	return errors.Trace(os.Remove(h.remoteLoginFile()))
}

func (h Home) authorityFile() string { return h.path("ca.crt") }

// SaveAuthority stores the certificate of the authority of the controller that is in use, and returns its path.
func (h Home) SaveAuthority(certPEM string) (string, error) {
	return h.authorityFile(), writeLine(h.authorityFile(), strings.TrimSpace(certPEM))
}

func readLogin(path string) (api.Login, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return api.Login{}, errors.Trace(err)
	}
	login, err := api.ParseLogin(string(data))
	if err != nil {
		return api.Login{}, errors.Annotatef(err, "cannot read %s", path)
	}
	return login, nil
}
