package server

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/remote"
	"github.com/croftworks/croft/state"
)

// An SSH client trusts one authority for all machines. A name can pass from one machine to the next, so the
// controller signs a machine's key anew for each connection, under the name that has just led to that machine.

func (s modelService) GetSSHAuthority(ctx context.Context, r *croftv1.GetSSHAuthorityRequest) (*croftv1.GetSSHAuthorityResponse, error) {
	if _, err := s.findModel(ctx, r.GetModel()); err != nil {
		return nil, err
	}
	authority, err := s.sshAuthority()
	if err != nil {
		return nil, err
	}
	line := string(ssh.MarshalAuthorizedKey(authority.PublicKey()))
	return &croftv1.GetSSHAuthorityResponse{PublicKey: strings.TrimSpace(line)}, nil
}

func (s *Server) sshAuthority() (ssh.Signer, error) {
	key, err := s.state.SSHAuthority()
	if err != nil {
		return nil, err
	}
	signer, err := ssh.NewSignerFromKey(key)
	return signer, errors.Trace(err)
}

// addHostKey gives an order the key and the certificate of a machine, which the user has named as typed.
func (s *Server) addHostKey(order *croftv1.ServeExecResponse, m *state.Model, id machine.ID, typed string) error {
	authority, err := s.sshAuthority()
	if err != nil {
		return err
	}
	key, err := m.SSHHostKey(id)
	if err != nil {
		return err
	}
	public, err := ssh.NewPublicKey(key.Public())
	if err != nil {
		return errors.Trace(err)
	}

	certificate := &ssh.Certificate{
		Key:             public,
		CertType:        ssh.HostCert,
		KeyId:           string(id),
		ValidPrincipals: []string{strings.ToLower(typed) + remote.HostSuffix},
		ValidBefore:     ssh.CertTimeInfinity,
	}
	if err := certificate.SignCert(rand.Reader, authority); err != nil {
		return errors.Trace(err)
	}
	order.HostKey = key.Seed()
	order.HostCertificate = certificate.Marshal()
	return nil
}
