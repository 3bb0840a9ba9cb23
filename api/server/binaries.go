package server

import (
	"context"
	"net/http"
	"slices"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/launch"
)

// Binaries are the agents that the controller hands out.
type Binaries interface {
	// Current are those of All that new machines get.
	Current() ([]launch.Binary, error)
	All() ([]launch.Binary, error)

	// Path and Find return the file of an agent.
	Path(launch.Platform) (string, error)
	Find(sha256 string) (string, error)

	Add(content []byte) (launch.Binary, error)

	// Static is false if the agent for this host's platform needs this host's libraries.
	Static() bool
}

// serveBinary asks for no login: only user data has the checksum.
func (s *Server) serveBinary(w http.ResponseWriter, r *http.Request) {
	path, err := s.config.Binaries.Find(r.PathValue("sha256"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	http.ServeFile(w, r, path)
}

func (s controllerService) AddBinary(ctx context.Context, r *croftv1.AddBinaryRequest) (*croftv1.AddBinaryResponse, error) {
	added, err := s.config.Binaries.Add(r.GetContent())
	if err == nil {
		err = s.config.State.AddBinary(ctx, added, r.GetContent())
	}
	if err != nil {
		return nil, err
	}
	current, err := s.config.Binaries.Current()
	return &croftv1.AddBinaryResponse{Binary: encodeBinary(added, current)}, err
}

func (s controllerService) ListBinaries(context.Context, *croftv1.ListBinariesRequest) (*croftv1.ListBinariesResponse, error) {
	all, err := s.config.Binaries.All()
	if err != nil {
		return nil, err
	}
	current, err := s.config.Binaries.Current()
	return &croftv1.ListBinariesResponse{Binaries: wire.Each(all, func(b launch.Binary) *croftv1.AgentBinary { return encodeBinary(b, current) })}, err
}

func encodeBinary(b launch.Binary, current []launch.Binary) *croftv1.AgentBinary {
	return &croftv1.AgentBinary{Version: b.Version, Os: b.OS, Arch: b.Arch, Sha256: b.SHA256, Current: slices.Contains(current, b)}
}

// checkAgent refuses an architecture for which there is no agent.
func (s *Server) checkAgent(arch string) error {
	if arch == "" {
		return nil
	}
	current, err := s.config.Binaries.Current()
	if err != nil {
		return err
	}
	return invalid(launch.Controller{Binaries: current}.Serves(launch.Platform{Arch: arch}))
}
