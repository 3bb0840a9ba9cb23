package server

import (
	"io/fs"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/jobwire"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/internal/archive"
)

// The controller reads a stack's own source itself, and runs nothing of it. So a fleet is checked and
// committed in one call, and needs no executor.

// decodeStackEdit converts an edit, and reads the source that it may have.
func (s *Server) decodeStackEdit(message *croftv1.StackEdit) (stack.Edit, error) {
	edit, err := jobwire.DecodeStackEdit(message)
	if err != nil {
		return stack.Edit{}, apierror.Invalid(err)
	}
	if edit.Source == nil {
		return edit, nil
	}
	return edit, s.inspectUpload(edit.Source)
}

// inspectUpload sets the Digest and the Module of one directory.
func (s *Server) inspectUpload(upload *template.Upload) error {
	return s.inspectSources([]namedSource{{what: "the directory", upload: upload}})
}

// inspectFleetSources reads the sources that have come with their archives. It unpacks each archive once.
func (s *Server) inspectFleetSources(stacks []fleet.Stack) error {
	var groups [][]namedSource
	groupOf := map[*byte]int{}
	for _, declared := range stacks {
		if declared.Source == nil || len(declared.Source.Archive) == 0 {
			continue
		}
		// Stacks that name one of the fleet's archives share its very bytes.
		identity := &declared.Source.Archive[0]
		if _, isKnown := groupOf[identity]; !isKnown {
			groupOf[identity] = len(groups)
			groups = append(groups, nil)
		}
		source := namedSource{what: `stack "` + declared.Name + `"`, upload: declared.Source}
		groups[groupOf[identity]] = append(groups[groupOf[identity]], source)
	}

	for _, group := range groups {
		if err := s.inspectSources(group); err != nil {
			return err
		}
	}
	return nil
}

// A namedSource is a source, with what an error calls it.
type namedSource struct {
	what   string
	upload *template.Upload
}

// inspectSources sets the Digest and the Module of some sources that all have the same archive.
func (s *Server) inspectSources(sources []namedSource) error {
	for _, source := range sources {
		if err := source.upload.Validate(); err != nil {
			return apierror.Invalid(errors.Annotate(err, source.what))
		}
	}
	packed := sources[0].upload.Archive
	digest, err := archive.Digest(packed)
	if err != nil {
		return apierror.Invalid(errors.Annotate(err, sources[0].what))
	}

	err = s.config.WithUnpacked(packed, func(files fs.FS) error {
		for _, source := range sources {
			upload := source.upload
			upload.Digest = digest
			upload.Module, err = template.Inspect(files, upload.Workdir, upload.Engine.Name)
			if err != nil {
				return errors.Annotate(err, source.what)
			}
		}
		return nil
	})
	if err != nil {
		return apierror.Invalid(err)
	}
	return nil
}
