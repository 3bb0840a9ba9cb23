// Package account finds the users of a machine, as whom its scripts and its users' commands run.
package account

import (
	"cmp"
	"os"
	"os/user"
	"strconv"
	"strings"
	"syscall"

	"github.com/juju/errors"
)

// defaultShell is that of a user for whom the machine names none.
const defaultShell = "/bin/sh"

// An Account is a user of this machine. The zero value is the agent's own, with the agent's environment.
type Account struct {
	// Credential is nil for the agent's own user.
	Credential *syscall.Credential

	// Env has the variables that a login would set.
	Env map[string]string
}

// IsAgentsOwn reports whether a process needs no change of user to run as the account.
func (a Account) IsAgentsOwn() bool {
	return a.Credential == nil
}

// LookUp finds a user by name, by UID, or by UID:GID. "" is the agent's own user.
func LookUp(name string) (Account, error) {
	if name == "" {
		return Account{}, nil
	}
	found, err := lookUpUser(name)
	if err != nil {
		return Account{}, errors.Errorf("the machine has no user %q; have setup add it", name)
	}

	env := map[string]string{"HOME": found.HomeDir, "USER": found.Username, "LOGNAME": found.Username}
	uid := parseID(found.Uid)
	if int(uid) == os.Geteuid() {
		return Account{Env: env}, nil
	}

	_, chosenGID, _ := strings.Cut(name, ":")
	credential := &syscall.Credential{Uid: uid, Gid: parseID(cmp.Or(chosenGID, found.Gid))}
	groups, _ := found.GroupIds() // If these cannot be listed, the user has only the primary group.
	for _, group := range groups {
		credential.Groups = append(credential.Groups, parseID(group))
	}
	return Account{Credential: credential, Env: env}, nil
}

// Give makes a file the account's. It does not follow a link.
func (a Account) Give(path string) error {
	if a.IsAgentsOwn() {
		return nil
	}
	return os.Lchown(path, int(a.Credential.Uid), int(a.Credential.Gid))
}

// Shell returns the account's login shell.
func (a Account) Shell() string {
	uid := os.Geteuid()
	if !a.IsAgentsOwn() {
		uid = int(a.Credential.Uid)
	}
	passwd, _ := os.ReadFile("/etc/passwd") // An image need not have one.
	return shellIn(string(passwd), uid)
}

// shellIn reads the one field of the user database that the package os/user leaves out.
func shellIn(passwd string, uid int) string {
	const uidField, shellField = 2, 6
	for line := range strings.Lines(passwd) {
		fields := strings.Split(strings.TrimSpace(line), ":")
		if len(fields) > shellField && fields[uidField] == strconv.Itoa(uid) {
			return cmp.Or(fields[shellField], defaultShell)
		}
	}
	return defaultShell
}

// lookUpUser needs an entry in the user database for a name, but not for a UID.
func lookUpUser(name string) (*user.User, error) {
	isNumeric := name[0] >= '0' && name[0] <= '9'
	if !isNumeric {
		return user.Lookup(name)
	}

	uid, _, _ := strings.Cut(name, ":")
	if found, err := user.LookupId(uid); err == nil {
		return found, nil
	}
	return &user.User{Uid: uid, Gid: uid, Username: uid, HomeDir: "/"}, nil
}

// parseID parses a user's or a group's id. Such an id comes from the system, or has passed
// work.CheckUser, so it is a number.
func parseID(id string) uint32 {
	number, _ := strconv.ParseUint(id, 10, 32)
	return uint32(number)
}
