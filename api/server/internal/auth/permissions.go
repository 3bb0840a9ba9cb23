package auth

import (
	"cmp"
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state"
)

// This file has the rights that a route's rule cannot decide, because they depend on what the
// handler finds. A handler returns their errors as they are, and they are then logged as refusals.

// MaySeeModel reports whether a list is to show the caller a model.
func MaySeeModel(ctx context.Context, modelName string) bool {
	return Token(ctx).Sees(modelName)
}

// MayRevealOutputs reports whether the caller may see the values of a stack's sensitive outputs.
func MayRevealOutputs(ctx context.Context) bool {
	return Token(ctx).Role.Covers(access.Operator)
}

// HasRole reports whether the caller may do all that a role may, in the model that the request is about.
func HasRole(ctx context.Context, role access.Role) bool {
	return Token(ctx).Role.Covers(role)
}

// IsAdmin reports whether the caller is an admin, if only of some models.
func IsAdmin(ctx context.Context) bool {
	return Token(ctx).Role.Covers(access.Admin)
}

// IsMember reports whether the caller may know only of its own machines.
func IsMember(ctx context.Context) bool {
	return Token(ctx).Role == access.Member
}

// CheckMayRemove lets a member end its claims, but not keep an instance, nor take a claimed machine apart.
func CheckMayRemove(ctx context.Context, ids []machine.ID, keepsInstance bool) error {
	isContainer := func(id machine.ID) bool { return id.Host() != "" }
	if IsMember(ctx) && (keepsInstance || slices.ContainsFunc(ids, isContainer)) {
		return apierror.Forbiddenf("a member removes a whole machine, with its instance and its containers")
	}
	return nil
}

// ChooseAccount returns the user as whom the caller acts on a machine, or "" for root. A member has only the pool's.
// Any other caller has the one asked for and otherwise, if that is preferred, the pool's.
func ChooseAccount(ctx context.Context, asked string, to state.Destination, prefersPoolsUser bool) (string, error) {
	poolsUser := to.User
	if IsMember(ctx) && poolsUser == "" {
		// Root in a container can be root on its host, as it is with the type process.
		poolsUser = to.HostsUser
	}
	poolsUser = emptyIfRoot(poolsUser)

	if asked == "" && (prefersPoolsUser || IsMember(ctx)) {
		return poolsUser, nil
	}
	asked = emptyIfRoot(asked)
	if IsMember(ctx) && asked != poolsUser {
		return "", apierror.Forbiddenf("a member works only as the pool's user, which is %s", cmp.Or(poolsUser, "root"))
	}
	return asked, nil
}

func emptyIfRoot(user string) string {
	if user == "root" || user == "0" {
		return ""
	}
	return user
}

// CheckMayInvite refuses a dashboard that wants to log another in. Otherwise a session could renew
// itself for ever.
func CheckMayInvite(ctx context.Context) error {
	if Token(ctx).Session {
		return apierror.Forbiddenf("a dashboard cannot log another in; get a link with: croft dashboard")
	}
	return nil
}

// CheckMayPushCloudTemplate lets only an admin push a template that a cloud uses, since the cloud
// runs that template with its own credential.
func CheckMayPushCloudTemplate(ctx context.Context) error {
	return errors.Annotate(checkControllerAdmin(ctx), "cannot push a template that a cloud uses")
}

// CheckMayChangeCloud lets only an admin add or change a cloud through a fleet file.
func CheckMayChangeCloud(ctx context.Context, cloudName string) error {
	return errors.Annotatef(checkControllerAdmin(ctx), "cannot add or change cloud %q", cloudName)
}

// CheckMayDeclareCloud refuses a limited token whose fleet file declares any cloud but that of its
// model, as if it were changing that cloud. So such a token cannot find out the settings of other
// clouds by declaring guesses.
func CheckMayDeclareCloud(ctx context.Context, st *state.State, modelName, cloudName string) error {
	if !Token(ctx).Limited() {
		return nil
	}
	// If the model cannot be found, no cloud is its own.
	own, _ := st.FindModel(ctx, modelName)
	if own.Cloud == cloudName {
		return nil
	}
	return CheckMayChangeCloud(ctx, cloudName)
}

// checkControllerAdmin refuses all but an admin whose token is not limited to some models.
func checkControllerAdmin(ctx context.Context) error {
	return admins(wholeController).checkToken(Token(ctx))
}

// CheckMayExec lets only an admin run a command on a machine that is a plain process on a
// controller's host, or in a container on such a machine. Nothing isolates those from the controller.
// The holder of a claim may too, since only an admin can have given such a pool claims.
func CheckMayExec(ctx context.Context, st *state.State, m *state.Model, to state.Destination) error {
	id := to.Machine.ID
	if IsMember(ctx) && to.Machine.Life != machine.Alive {
		return apierror.Conflictf("machine %s is being removed", id)
	}
	if Token(ctx).Role == access.Admin || to.Holder.By == Token(ctx).Name {
		return nil
	}

	hostID := id
	if id.Host() != "" {
		hostID = id.Host()
	}
	host, err := m.Machine(ctx, hostID)
	if err != nil {
		return err
	}
	if host.Owner() != machine.CloudOwner {
		// An enlisted host, or one that a stack declares, is not on the model's cloud.
		return nil
	}

	info, err := m.Info(ctx)
	if err != nil {
		return err
	}
	cloud, err := st.Cloud(ctx, info.Cloud)
	if err != nil {
		return err
	}
	if cloud.Type == inventory.FallbackCloudType {
		return apierror.Forbiddenf(
			"only an admin may run a command on machine %s, which is a process on the controller's host", id)
	}
	return nil
}
