package access

import (
	"strconv"
	"strings"

	"github.com/croftworks/croft/core/text"
)

// A Person is somebody for whom an identity provider has vouched.
type Person struct {
	// Issuer and Subject are all that tells one person from another.
	Issuer  string
	Subject string

	// Username is what the provider calls the person now. It may be an e-mail address.
	Username string

	Groups []string
}

// maxNameStem leaves room for a number within the 32 characters of a name.
const maxNameStem = 28

var notInName = text.Pattern(`[^A-Za-z0-9_-]+`)

// Name returns the first valid name that is like the person's username and that is not taken.
func (p Person) Name(isTaken func(name string) bool) string {
	local, _, _ := strings.Cut(p.Username, "@")
	stem := strings.Trim(notInName().ReplaceAllString(local, "-"), "-")
	if strings.IndexAny(stem, "0123456789_") == 0 || stem == "" {
		stem = strings.TrimSuffix("user-"+stem, "-")
	}
	stem = stem[:min(len(stem), maxNameStem)]

	name := stem
	for number := 2; Reserved(strings.ToLower(name)) || isTaken(name); number++ {
		name = stem + "-" + strconv.Itoa(number)
	}
	return name
}
