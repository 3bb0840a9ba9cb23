package view

import (
	"io"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
)

// Issuer prints the issuer of identity tokens, and the keys that it publishes.
func Issuer(w io.Writer, issuer *croftv1.Issuer) {
	output.Lines(w, "Issuer: "+issuer.GetUrl()+"\n\n")
	table := output.NewTable("KEY", "STATUS", "CREATED")
	for _, key := range issuer.GetKeys() {
		table.Row(key.GetId(), key.GetStatus(), formatTime(key.GetCreated()))
	}
	table.Print(w)
}
