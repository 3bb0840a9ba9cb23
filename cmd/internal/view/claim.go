package view

import (
	"io"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
)

// Claimed tells a user of a machine that has just been claimed.
func Claimed(w io.Writer, m *croftv1.Machine) {
	name := m.GetClaim().GetName()
	output.Linef(w, "Claimed machine %s as %s, %s. Log in with: croft ssh %[2]s", m.GetId(), name, describeEnd(m.GetClaim()))
}

// Extended tells a user of a claim's new end.
func Extended(w io.Writer, m *croftv1.Machine) {
	output.Linef(w, "Machine %s stays, as %s, %s", m.GetId(), m.GetClaim().GetName(), describeEnd(m.GetClaim()))
}

func describeEnd(claim *croftv1.Claim) string {
	if claim.GetExpires() == nil {
		return "until it is removed"
	}
	return "until " + formatTime(claim.GetExpires())
}

// claimCell names a machine's claim, its user, and whether its pool has moved on.
func claimCell(m *croftv1.Machine) string {
	claim := m.GetClaim()
	switch {
	case claim == nil:
		return emptyCell
	case m.GetOutdated():
		return claim.GetName() + " (" + claim.GetBy() + ", outdated)"
	default:
		return claim.GetName() + " (" + claim.GetBy() + ")"
	}
}

func claimEndCell(m *croftv1.Machine) string {
	if m.GetClaim().GetExpires() == nil {
		return emptyCell
	}
	return formatTime(m.GetClaim().GetExpires())
}

// A Seat is what one user of a list has been given.
type Seat struct {
	User string `json:"user"`
	Name string `json:"name"`

	// Machine is empty while the claim waits. Token is empty for a user who had one before.
	Machine string `json:"machine"`
	Token   string `json:"token"`
}

// SeatsData returns seats for --format json and yaml.
func SeatsData(seats []Seat) output.Object {
	machines := []string{}
	for _, seat := range seats {
		if seat.Machine != "" {
			machines = append(machines, seat.Machine)
		}
	}
	return output.Object{"machines": machines, "users": seats}
}

// Seats prints a table of users, with their machines and their tokens.
func Seats(w io.Writer, seats []Seat) {
	table := output.NewTable("USER", "MACHINE", "NAME", "TOKEN")
	for _, seat := range seats {
		table.Row(seat.User, orDash(seat.Machine), seat.Name, orDash(seat.Token))
	}
	table.Print(w)
}
