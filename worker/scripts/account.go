package scripts

import (
	"cmp"
	"os"
	"os/user"
	"strconv"
	"strings"
	"syscall"

	"github.com/juju/errors"
)

// unchangedID tells chown to leave the owner, or the group, as it is.
const unchangedID = -1

// An account is the user that a script runs as.
type account struct {
	// credential is nil for the agent's own user.
	credential *syscall.Credential

	// env has the variables that a login would set.
	env map[string]string
}

func (a account) isAgentsOwn() bool {
	return a.credential == nil
}

// lookUpAccount finds a user by name, by UID, or by UID:GID. "" is the agent's own user.
func lookUpAccount(name string) (account, error) {
	if name == "" {
		return account{}, nil
	}
	found, err := lookUpUser(name)
	if err != nil {
		return account{}, errors.Errorf("the machine has no user %q; have setup add it", name)
	}

	env := map[string]string{"HOME": found.HomeDir, "USER": found.Username, "LOGNAME": found.Username}
	uid := parseID(found.Uid)
	if int(uid) == os.Geteuid() {
		return account{env: env}, nil
	}

	_, chosenGID, _ := strings.Cut(name, ":")
	credential := &syscall.Credential{Uid: uid, Gid: parseID(cmp.Or(chosenGID, found.Gid))}
	groups, _ := found.GroupIds() // If these cannot be listed, the user has only the primary group.
	for _, group := range groups {
		credential.Groups = append(credential.Groups, parseID(group))
	}
	return account{credential: credential, env: env}, nil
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
