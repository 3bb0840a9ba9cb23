// Package model has the names and statuses of models, and the settings and secrets of their clouds.
package model

// The model and the cloud that a new controller has.
const (
	DefaultName = "default"
	LocalCloud  = "local"
)

// UUID names a model for good. Its name can be used again after its removal.
type UUID string

// Status says whether a model starts machines.
type Status string

// The statuses of a model. Later releases may add more.
const (
	Available Status = "available"
	Paused    Status = "paused"
	Suspended Status = "suspended"
)
