// Package peer describes the controllers that share a database, and which of them runs each model.
//
// Begin with [Controller]. [Spread] is the rule that divides the models among the controllers, and
// [Discovery] is how agents find them.
//
// It is not offered to other programs.
package peer

// Name identifies a controller for as long as its home directory lasts.
type Name string

// Term numbers a period in which a controller holds its lease without a break. No number is used
// twice, and 0 stands for a controller that holds no lease.
type Term int64

// Controller is one of the controllers that share a database.
type Controller struct {
	Name Name

	// Version is the version of Croft that the controller runs.
	Version string

	// Addresses are where agents and clients reach the controller, perhaps through a load balancer.
	Addresses []string

	// Direct are the addresses for the other controllers. Their calls are meant for this very
	// controller, so no load balancer may pass them to another.
	Direct []string

	Term Term
}

// Heartbeat is one reading of a controller's lease. The controller is alive if Beats has risen
// since the reading before.
type Heartbeat struct {
	Name  Name
	Term  Term
	Beats int64
}
