// Package question words what a command is about to destroy, for the question that it asks first.
// Each function returns a phrase that begins with a verb, and so completes both "This will ..." on
// a terminal and "this would ..." in the error that a script gets.
package question

import (
	"fmt"
	"slices"
	"strings"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

// ApplyFleet names the pools that would lose machines by the changes of a fleet file. It returns
// "" if the changes destroy nothing.
func ApplyFleet(changes []*croftv1.FleetChange) string {
	var shrunk, replaced, emptied, ended []string
	for _, change := range changes {
		for _, detail := range change.GetDetails() {
			if loss, isUsersLoss := strings.CutPrefix(detail, fleet.UsersLossPrefix); isUsersLoss {
				ended = append(ended, loss)
			}
		}
		if change.GetVolumes() != "" {
			emptied = append(emptied, change.GetVolumes()+" of pool "+change.GetName())
		}
		switch {
		case !change.GetDestroys():
		case change.GetReplaces():
			replaced = append(replaced, change.GetName())
		default:
			shrunk = append(shrunk, change.GetName())
		}
	}

	var phrases []string
	if len(shrunk) > 0 {
		phrases = append(phrases, "remove machines or containers of pool "+text.Join(shrunk))
	}
	if len(replaced) > 0 {
		phrases = append(phrases, "replace machines or containers of pool "+text.Join(replaced))
	}
	if len(emptied) > 0 {
		phrases = append(phrases, "delete all that is in "+strings.Join(emptied, " and "))
	}
	return strings.Join(phrases, ", and ") + AndEnd(ended)
}

// RemoveMachines names the machines of some removals, and says what is destroyed with them.
func RemoveMachines(removals []*croftv1.Removal) string {
	destroyed := 0
	for _, removal := range removals {
		if removal.GetInstance() != "" && !removal.GetKept() {
			destroyed++
		}
	}
	var claims []string
	for _, removal := range removals {
		if removal.GetClaim() != nil {
			claims = append(claims, Claim(removal.GetClaim(), removal.GetVolumes()))
		}
	}
	return "remove machine " + machineList(removals) + ", and " + destroyInstances(destroyed, removals) + AndEnd(claims)
}

// AndEnd returns the end of a question that names all that users lose, or "" if they lose nothing.
func AndEnd(losses []string) string {
	if len(losses) == 0 {
		return ""
	}
	return ", and end " + strings.Join(losses, "; ")
}

// Claim names a claim, and the volumes that end with it.
func Claim(claim *croftv1.Claim, volumes []string) string {
	phrase := "the claim on " + holderOf(claim).String()
	if len(volumes) > 0 {
		phrase += ", with all that is in " + strings.Join(volumes, " and ")
	}
	return phrase
}

func holderOf(claim *croftv1.Claim) inventory.Holder {
	return inventory.Holder{By: claim.GetBy(), Name: claim.GetName()}
}

// RebuildMachine says what a claim loses with its machine.
func RebuildMachine(preview *croftv1.RebuildMachineResponse) string {
	old := preview.GetRemovals()[0]
	phrase := fmt.Sprintf("replace %s (machine %s), and lose all that is on it", holderOf(old.GetClaim()), old.GetMachine())
	if kept := preview.GetVolumes(); len(kept) > 0 {
		phrase += " outside " + strings.Join(kept, " and ")
	}
	if old.GetEndsWork() {
		phrase += ", and the job that it is busy with"
	}
	return phrase
}

// ShrinkPool says how many machines a pool loses, and names those that would go now.
func ShrinkPool(pool *croftv1.Pool, count int, removals []*croftv1.Removal) string {
	phrase := fmt.Sprintf("remove %s of pool %s", text.Count(count, "machine"), pool.GetName())
	if pool.GetClaimable() {
		phrase += ", as far as they are unclaimed"
	}
	if len(removals) == 0 {
		return phrase
	}

	phrase += ": " + machineList(removals)
	isIdle := func(removal *croftv1.Removal) bool { return !removal.GetBusy() }
	if busy := slices.DeleteFunc(slices.Clone(removals), isIdle); len(busy) > 0 {
		phrase += " (busy machine " + machineList(busy) + " may finish its job first)"
	}
	return phrase
}

// RetryMachines names the failed machines whose instances are destroyed before they start anew.
func RetryMachines(destroys []*croftv1.Removal) string {
	phrase := "start machine " + machineList(destroys) + " anew, and " + destroyInstances(len(destroys), destroys)
	for _, destroy := range destroys {
		if destroy.GetClaim() != nil {
			phrase += fmt.Sprintf("; %s keeps only its volumes", holderOf(destroy.GetClaim()))
		}
	}
	return phrase
}

func machineList(removals []*croftv1.Removal) string {
	var ids []string
	for _, removal := range removals {
		ids = append(ids, removal.GetMachine())
	}
	return text.Join(ids)
}

// destroyInstances says how many instances are destroyed. It also names what a user may not expect
// to lose with them: kept containers inside them, and the jobs of busy machines.
func destroyInstances(count int, removals []*croftv1.Removal) string {
	var keptContainers, busyMachines []string
	for _, removal := range removals {
		keptContainers = append(keptContainers, removal.GetEnds()...)
		if removal.GetEndsWork() {
			busyMachines = append(busyMachines, removal.GetMachine())
		}
	}

	phrase := "destroy " + text.Count(count, "instance") + withKeptContainers(keptContainers)
	if len(busyMachines) > 0 {
		phrase += ", which ends the job of busy machine " + text.Join(busyMachines)
	}
	return phrase
}

func withKeptContainers(ids []string) string {
	if len(ids) == 0 {
		return ""
	}
	return " with the kept containers " + text.Join(ids)
}

// DestroyLooseInstances names instances that no machine holds, and the kept containers that run
// inside them and so end with them. Kept lists all of the model's kept instances.
func DestroyLooseInstances(ids []string, kept []*croftv1.LooseInstance) string {
	// A kept container knows its host only by the id that the host had as a machine.
	destroyedHosts := map[machine.ID]bool{}
	for _, instance := range kept {
		if slices.Contains(ids, instance.GetId()) && instance.GetMachine() != "" {
			destroyedHosts[machine.ID(instance.GetMachine())] = true
		}
	}

	var containers []string
	for _, instance := range kept {
		host := machine.Owner(instance.GetOwner()).Host()
		if destroyedHosts[host] && !slices.Contains(ids, instance.GetId()) {
			containers = append(containers, instance.GetId())
		}
	}
	return "destroy instance " + text.Join(ids) + withKeptContainers(containers)
}

// RemoveModel says what goes with a model. Stacks names the stacks whose resources are destroyed.
func RemoveModel(name string, machines int, stacks, volumes []string) string {
	phrase := fmt.Sprintf("remove model %s and its %s", name, text.Count(machines, "machine"))
	if len(volumes) > 0 {
		phrase += ", with all that is in " + strings.Join(volumes, " and ")
	}
	if len(stacks) > 0 {
		phrase += ", after destroying the resources of stack " + text.Join(stacks)
	}
	return phrase
}
