// Package model has the names and statuses of models, and the settings and secrets of their
// clouds. A model is a set of machines on one cloud, with one config.
//
// A cloud's author needs [Settings] and [Secrets], so begin with those two types.
package model

// The names of the model and of the cloud that a new controller has.
const (
	DefaultName = "default"
	LocalCloud  = "local"
)

// UUID identifies a model for good, whereas a model's name can be used again after its removal.
type UUID string

// Status says whether a model starts machines. Later releases may add more statuses.
type Status string

const (
	// Available is the status of a model that starts machines.
	Available Status = "available"

	// Paused is the status of a model that a user has paused.
	Paused Status = "paused"

	// Suspended is the status of a model whose cloud refuses its credential.
	Suspended Status = "suspended"
)
