package access

// Role says what the holder of a token may do.
type Role string

// The roles. Admin, Operator and Viewer are for people, and each may do all that the ones after it
// may. Executor is for the agents that run jobs, and has nothing in common with the others.
const (
	Admin    Role = "admin"
	Operator Role = "operator"
	Viewer   Role = "viewer"
	Executor Role = "executor"
)

// Roles lists the roles.
func Roles() []Role {
	return []Role{Admin, Operator, Viewer, Executor}
}

// Covers reports whether the role may do all that another role may.
func (r Role) Covers(other Role) bool {
	switch r {
	case Admin:
		return other == Admin || other == Operator || other == Viewer
	case Operator:
		return other == Operator || other == Viewer
	default:
		return other == r
	}
}
