package text

import "strings"

// Each of these patterns has one group, which is the secret part of a URL.
var (
	// urlPassword matches "://USER:PASSWORD@". The group has two alternatives. The first is a
	// password without a slash. The second is a password with a slash that was not escaped, which
	// must not begin like the ":8080/" of a URL that has a port, and an "@" in its path.
	urlPassword = Pattern(`://[^\s/:@"\[]*:([^\s/"]+|\d*[^\s\d/"?#,)'][^\s"@]*)@`)

	// urlToken matches a user's name of 20 characters or more. No person has so long a name, but a
	// forge's token may take the place of the name, with or without a password.
	urlToken = Pattern(`https?://([^\s/:@"]{20,})(?::[^\s/@"]*)?@`)

	// urlKey matches the parameters of a Terraform module's source that carry a key.
	urlKey = Pattern(`[?&](?:sshkey|aws_access_key_secret|aws_access_token)=([^\s&"']+)`)
)

// hideURLSecrets hides the parts of any URL that are secret by their place in it. The patterns are
// slow, so each runs only on a text that has the words that it needs.
func (r *redaction) hideURLSecrets() {
	if strings.Contains(r.text, "://") && strings.Contains(r.text, "@") {
		for _, match := range urlPassword().FindAllStringSubmatchIndex(r.text, -1) {
			// An image's tag looks like a password if a digest follows: docker://debian:12@sha256:…
			afterMatch := r.text[match[1]:]
			if !strings.HasPrefix(afterMatch, "sha256:") {
				r.hide(firstGroup(match))
			}
		}
		for _, match := range urlToken().FindAllStringSubmatchIndex(r.text, -1) {
			r.hide(firstGroup(match))
		}
	}
	if strings.Contains(r.text, "sshkey=") || strings.Contains(r.text, "aws_access_") {
		for _, match := range urlKey().FindAllStringSubmatchIndex(r.text, -1) {
			r.hide(firstGroup(match))
		}
	}
}

// firstGroup returns the place of a pattern's first group, given the indexes of a match.
func firstGroup(match []int) span {
	return span{start: match[2], end: match[3]}
}
