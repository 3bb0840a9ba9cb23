package view

import (
	"cmp"
	"io"
	"strings"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/job"
)

// Tokens prints a table of tokens.
func Tokens(w io.Writer, tokens []*croftv1.Token) {
	table := output.NewTable("TOKEN", "ROLE", "MODELS", "TAGS", "CREATED", "EXPIRES", "CONTROLLER", "GRANTS")
	for _, token := range tokens {
		table.Row(
			token.GetName(),
			token.GetRole(),
			commaList(token.GetModels()),
			orDash(job.Tags(token.GetTags()).String()),
			formatTime(token.GetCreated()),
			cmp.Or(formatTime(token.GetExpires()), "never"),
			orDash(token.GetController()),
			orDash(strings.Join(token.GetGrants(), " ")),
		)
	}
	table.Print(w)
}

// Caller prints the token that a call was made with, and the controller that answered at address.
func Caller(w io.Writer, controller *croftv1.GetControllerResponse, address string) {
	token := controller.GetCaller()

	var facts factSheet
	facts.add("Token", token.GetName())
	facts.add("Role", token.GetRole())
	facts.add("Models", strings.Join(token.GetModels(), ","))
	facts.add("Grants", strings.Join(token.GetGrants(), " "))
	facts.add("Expires", formatTime(token.GetExpires()))
	facts.add("Controller", controller.GetName()+" at "+address)
	facts.add("Authority", pki.Fingerprint(controller.GetCaCert()))
	facts.print(w)
}

// SSO prints the settings of single sign-on.
func SSO(w io.Writer, settings *croftv1.SSO) {
	var facts factSheet
	facts.add("Issuer", settings.GetIssuer())
	facts.add("Client id", settings.GetClientId())
	facts.add("Credential", settings.GetCredential())
	facts.add("Redirect URI", settings.GetRedirectUri())
	facts.add("Groups claim", settings.GetGroupsClaim())
	facts.add("A login lasts", settings.GetExpires())
	for _, grant := range settings.GetGrants() {
		facts.add("Grant", grant)
	}
	facts.print(w)
}

// Audit prints a table of the entries of the audit log.
func Audit(w io.Writer, entries []*croftv1.AuditEntry) {
	table := output.NewTable("TIME", "TOKEN", "FROM", "MODEL", "ACTION", "DETAIL")
	for _, entry := range entries {
		table.Row(
			formatTime(entry.GetTime()),
			entry.GetToken(),
			entry.GetFrom(),
			orDash(entry.GetModel()),
			entry.GetAction(),
			entry.GetDetail(),
		)
	}
	table.Print(w)
}
