package commands

import (
	"io/fs"
	"os"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api"
)

// A loginSource says where the login of a session came from.
type loginSource int

const (
	// unstoredLogin is a token from $CROFT_TOKEN, or one that croft login is trying out.
	unstoredLogin loginSource = iota

	// remoteLogin is the login that croft login has stored in the home.
	remoteLogin

	// adminLogin is the login of the admin of the home's own controller.
	adminLogin
)

// connect makes the client, with the first login that exists: the token in the environment, the
// one from croft login, or the local admin's. Nothing is dialled until the first call.
func (s *session) connect() error {
	if token := os.Getenv(tokenVariable); token != "" {
		login, err := api.ParseLogin(token)
		if err != nil {
			return errors.Annotate(err, "bad "+tokenVariable)
		}
		s.connectWith(login, unstoredLogin)
		return nil
	}

	login, err := s.home.RemoteLogin()
	if errors.Is(err, fs.ErrNotExist) {
		return s.connectAsAdmin()
	}
	if err != nil {
		return err
	}
	s.connectWith(login, remoteLogin)
	return nil
}

// connectAsAdmin makes the client for the home's own controller.
func (s *session) connectAsAdmin() error {
	login, err := s.home.AdminLogin()
	if errors.Is(err, fs.ErrNotExist) {
		return s.noControllerError()
	}
	if err != nil {
		return err
	}
	s.connectWith(login, adminLogin)
	return nil
}

// connectWith makes the client for a login, in the place of any earlier client.
func (s *session) connectWith(login api.Login, source loginSource) {
	if s.client != nil {
		s.client.Close()
	}
	s.client = api.NewClient(login)
	s.login = login
	s.loginSource = source
}

func (s *session) noControllerError() error {
	return errors.Errorf("no controller is running in %s; start one with: croft up", s.home)
}

// disconnect closes the client. The controllers tell a client all their addresses, and those are
// stored with the login, so that the next command can fail over to them.
func (s *session) disconnect() {
	if s.client == nil {
		return
	}
	s.client.Close()

	if addresses := s.client.Addresses(); !slices.Equal(addresses, s.login.Addresses) {
		_ = s.saveAddresses(addresses) // After a failure, the next command learns them again.
	}
}

// saveAddresses stores the session's login where it came from, with new addresses.
func (s *session) saveAddresses(addresses []string) error {
	updated := s.login
	switch s.loginSource {
	case remoteLogin:
		updated.Addresses = addresses
		return s.home.SaveRemoteLogin(updated)
	case adminLogin:
		// After croft down --destroy, saving would make the erased home again.
		if !s.home.HasController() {
			return nil
		}
		ownAddress := s.login.Addresses[0]
		updated.Addresses = withFirst(ownAddress, addresses)
		return s.home.SaveAdminLogin(updated)
	default:
		return nil
	}
}

// withFirst returns a list that begins with first, and goes on with the other addresses.
func withFirst(first string, addresses []string) []string {
	ordered := []string{first}
	for _, address := range addresses {
		if address != first {
			ordered = append(ordered, address)
		}
	}
	return ordered
}
