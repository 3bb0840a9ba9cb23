package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/job"
)

// ExecutorsData returns each executor as one flat object, with the fields of its offer. The id
// of the executor's process, "run", is of no use to a user and is left out.
func ExecutorsData(executors []*croftv1.Executor) output.Object {
	flatten := func(executor *croftv1.Executor) output.Object {
		data := output.Fields(executor.GetOffer()).Without("run")
		data["id"] = executor.GetId()
		data["name"] = executor.GetName()
		data["tags"] = output.Fields(executor)["tags"]
		return data
	}
	return output.Object{"executors": objects(executors, flatten)}
}

// Executors prints a table of executors.
func Executors(w io.Writer, executors []*croftv1.Executor) {
	table := output.NewTable("EXECUTOR", "HOST", "STATUS", "JOBS", "TAGS", "KINDS", "ENGINES", "SANDBOX")
	for _, executor := range executors {
		offer := executor.GetOffer()
		status := "ready"
		if offer.GetDraining() {
			status = "stopping"
		}
		table.Row(
			executor.GetName()+"/"+offer.GetPlace(),
			offer.GetHost(),
			status,
			fmt.Sprintf("%d/%d", len(offer.GetJobs()), offer.GetConcurrency()),
			orDash(job.Tags(executor.GetTags()).String()),
			strings.Join(offer.GetKinds(), ","),
			enginesCell(offer),
			sandboxCell(offer),
		)
	}
	table.Print(w)
}

// enginesCell lists the engines that an executor has, and says whether it can download others.
func enginesCell(offer *croftv1.Offer) string {
	var engines []string
	for _, engine := range offer.GetEngines() {
		engines = append(engines, EngineText(engine))
	}
	if offer.GetDownloads() {
		engines = append(engines, "downloads")
	}
	return orDash(strings.Join(engines, ", "))
}

func sandboxCell(offer *croftv1.Offer) string {
	if offer.GetSandboxError() != "" {
		return "broken"
	}
	return yesOrNo(offer.GetSandbox())
}

// EngineText returns an engine's name and version, as far as they are set.
func EngineText(engine *croftv1.Engine) string {
	return strings.TrimSpace(engine.GetName() + " " + engine.GetVersion())
}
