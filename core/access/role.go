package access

// Role says what the holder of a token may do.
type Role string

// The roles. Admin, Operator, Planner and Viewer each may do all that the ones after it may. A Planner
// is a viewer that may also plan. A Member uses only the machines that it has claimed, and an Operator
// may do that too. Executor is for the agents that run jobs, and has nothing in common with the others.
const (
	Admin    Role = "admin"
	Operator Role = "operator"
	Planner  Role = "planner"
	Viewer   Role = "viewer"
	Member   Role = "member"
	Executor Role = "executor"
)

// Roles lists the roles.
func Roles() []Role {
	return []Role{Admin, Operator, Planner, Viewer, Member, Executor}
}

// Covers reports whether the role may do all that another role may.
func (r Role) Covers(other Role) bool {
	switch r {
	case Admin:
		return other == Admin || Operator.Covers(other)
	case Operator:
		return other == Operator || other == Member || Planner.Covers(other)
	case Planner:
		return other == Planner || other == Viewer
	default:
		return other == r
	}
}
