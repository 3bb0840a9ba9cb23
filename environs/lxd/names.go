package lxd

import (
	"context"
	"strings"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
)

// The keys in a container's config that belong to Croft.
const (
	// tagsKey has the instance's tags, as JSON.
	tagsKey = "user.croft.tags"

	// noteKey has the instance's note, so that a repeated start returns the same one.
	noteKey = "user.croft.note"

	// idKey has the instance's id. A copy that somebody makes of the container has the same config
	// under another name, and is recognised by the mismatch.
	idKey = "user.croft.id"

	// installedKey is set once the agent is installed. An instance without it is unfinished.
	installedKey = "user.croft.installed"
)

// containerName returns NAME-TOKEN for a start. It cuts NAME to stay within LXD's limit.
func containerName(params launch.Params) string {
	const (
		maxNameLength   = 63
		tokenLength     = 26
		maxPrefixLength = maxNameLength - len("-") - tokenLength
	)
	prefix := params.Name[:min(len(params.Name), maxPrefixLength)]
	return prefix + "-" + string(params.Token)
}

// endsInToken reports whether a container's name has the form that containerName gives.
func endsInToken(name string) bool {
	lastPart := name[strings.LastIndexByte(name, '-')+1:]
	return instance.Token(lastPart).Valid()
}

// instanceID returns the id of a container on the server. That is SERVER:CONTAINER if the server
// has a name, and otherwise the container's name alone.
func (s *server) instanceID(container string) instance.ID {
	if s.name == "" {
		return instance.ID(container)
	}
	return instance.ID(s.name + ":" + container)
}

// splitID undoes instanceID.
func splitID(id instance.ID) (serverName, container string) {
	serverName, container, hasServer := strings.Cut(string(id), ":")
	if !hasServer {
		return "", string(id)
	}
	return serverName, container
}

// locate connects to the server that has an instance, and returns the name of its container.
func (c *cloud) locate(ctx context.Context, id instance.ID) (connection, string, error) {
	serverName, container := splitID(id)
	s, err := c.serverNamed(serverName)
	if err != nil {
		return connection{}, "", err
	}
	conn, err := s.connect(ctx)
	if err != nil {
		return connection{}, "", s.annotate(err)
	}
	return conn, container, nil
}
