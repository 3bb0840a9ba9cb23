package server

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/launch"
)

// serveBinary sends the agent binary whose checksum is in the path. An agent gets it compressed by the
// usual header. User data asks for that by the path, since not every wget can decode a response.
func (s *Server) serveBinary(w http.ResponseWriter, r *http.Request) {
	find := s.config.Binaries.Find
	checksum, compressed := strings.CutSuffix(r.PathValue("sha256"), launch.CompressedSuffix)
	encoded := !compressed && r.Header.Get("Accept-Encoding") == "gzip"
	if compressed || encoded {
		find = s.config.Binaries.FindCompressed
	}

	path, err := find(checksum)
	if errors.Is(err, errors.NotFound) {
		http.NotFound(w, r)
		return
	}
	if err != nil {
		s.config.Logger.Errorf("cannot serve an agent: %v", err)
		http.Error(w, "the controller cannot serve the agent; its log says why", http.StatusInternalServerError)
		return
	}
	if encoded {
		w.Header().Set("Content-Encoding", "gzip")
	}
	http.ServeFile(w, r, path)
}

func (s controllerService) AddBinary(
	ctx context.Context, r *croftv1.AddBinaryRequest,
) (*croftv1.AddBinaryResponse, error) {
	added, err := s.config.Binaries.Add(r.GetContent())
	if err != nil {
		return nil, err
	}
	// The copy in the database is for the other controllers, and for backups.
	if err := s.state.AddBinary(ctx, added, r.GetContent()); err != nil {
		return nil, err
	}
	current, err := s.config.Binaries.Current()
	if err != nil {
		return nil, err
	}
	return &croftv1.AddBinaryResponse{Binary: encodeBinary(added, current)}, nil
}

func (s controllerService) ListBinaries(
	context.Context, *croftv1.ListBinariesRequest,
) (*croftv1.ListBinariesResponse, error) {
	all, err := s.config.Binaries.All()
	if err != nil {
		return nil, err
	}
	current, err := s.config.Binaries.Current()
	if err != nil {
		return nil, err
	}
	response := &croftv1.ListBinariesResponse{}
	for _, binary := range all {
		response.Binaries = append(response.Binaries, encodeBinary(binary, current))
	}
	return response, nil
}

// encodeBinary converts an agent binary, given the binaries that new machines get.
func encodeBinary(binary launch.Binary, current []launch.Binary) *croftv1.AgentBinary {
	return &croftv1.AgentBinary{
		Version: binary.Version,
		Os:      binary.OS,
		Arch:    binary.Arch,
		Sha256:  binary.SHA256,
		Current: slices.Contains(current, binary),
	}
}
