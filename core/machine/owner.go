package machine

import "strings"

// Owner names who is responsible for a machine's instance. It has one of four forms.
//
// Two forms name the one provisioner that starts, sweeps and destroys the instance:
//
//   - CloudOwner is the provisioner of the model's cloud.
//   - "HOST/TYPE", such as "3/oci", is the provisioner of one type of container on a host.
//
// The other two are for machines that have no provisioner:
//
//   - "stack/NAME" owns the machines that a stack declares.
//   - EnlistedOwner owns the existing hosts that users have enlisted.
type Owner string

const (
	// CloudOwner is the owner of the machines that run on the model's cloud.
	CloudOwner Owner = "cloud"

	// EnlistedOwner is the owner of the hosts that users have enlisted.
	EnlistedOwner Owner = "enlisted"
)

const stackOwnerPrefix = "stack/"

// StackOwner returns the owner of the machines that a stack declares.
func StackOwner(stack string) Owner {
	return Owner(stackOwnerPrefix + stack)
}

// ContainerOwner returns the owner of a host's containers of one type.
func ContainerOwner(host ID, t ContainerType) Owner {
	return Owner(string(host) + "/" + string(t))
}

// Host returns the machine on which the owner's containers run, or "" if the owner is not one of
// containers.
func (o Owner) Host() ID {
	host, _ := o.hostAndType()
	return host
}

// ContainerType returns the type of the owner's containers, or "" if the owner is not one of
// containers.
func (o Owner) ContainerType() ContainerType {
	_, containerType := o.hostAndType()
	return containerType
}

// hostAndType splits an owner of the form "HOST/TYPE". Both results are empty for any other form.
func (o Owner) hostAndType() (ID, ContainerType) {
	lastSlash := strings.LastIndexByte(string(o), '/')
	if lastSlash < 0 || strings.HasPrefix(string(o), stackOwnerPrefix) {
		return "", ""
	}
	return ID(o[:lastSlash]), ContainerType(o[lastSlash+1:])
}
