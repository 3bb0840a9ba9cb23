//go:build ruleguard

// Package lint has Croft's own lint rules, which golangci-lint loads through gocritic's ruleguard.
// The file is never compiled.
package lint

import "github.com/quasilyte/go-ruleguard/dsl"

// errorsInCmpOr refuses cmp.Or on errors. All its arguments are evaluated first, so later steps
// run after an earlier one has failed.
func errorsInCmpOr(m dsl.Matcher) {
	m.Import("cmp")
	m.Match(`cmp.Or($*_)`, `cmp.Or[$_]($*_)`).
		Where(m["$$"].Type.Implements("error")).
		Report("cmp.Or runs every step, even after one has failed; check each error by itself")
}

// unnamedFields refuses a struct literal whose fields have no names. Go vet does so only for the
// types of other packages.
func unnamedFields(m dsl.Matcher) {
	m.Match(`$_{$first, $*_}`, `{$first, $*_}`).
		Where(m["$$"].Type.Underlying().Is("struct{$*_}") && !m["first"].Node.Is("KeyValueExpr")).
		Report("name the fields of a struct literal")

	// In a list of pointers, a literal without a type has the type of the pointer.
	m.Match(`{$first, $*_}`).
		Where(m["$$"].Type.Is("*$_") && !m["first"].Node.Is("KeyValueExpr")).
		Report("name the fields of a struct literal")
}
