package executor

import (
	"context"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/worker/internal/terraform"
)

// This file gathers what a job keeps of its plan: the JSON, the diff, the engine's own text and the files.

// hasPlanToSave reports whether the job has made a plan whose JSON belongs in its result.
func (p *pipeline) hasPlanToSave() bool {
	return p.show != nil && !p.appliesSavedPlan()
}

// savePlan puts the plan into the job's result.
func (p *pipeline) savePlan(context.Context) error {
	err := p.awaitPlanJSON()
	if err != nil && p.order.Kind.Writes() {
		// A plan that has been applied is only a record, and its loss must not fail the job.
		p.log.addf(job.Warning, "the plan is not kept: %v", err)
		return nil
	}
	if err != nil {
		return err
	}

	plan := &job.SavedPlan{
		Engine:  p.program.Engine,
		Changes: p.changes,
		JSON:    p.planJSON,
		Diff:    p.parsedPlan.Diff(p.order.Options.RefreshOnly, p.log.mask),
		Text:    p.awaitPlanText(),
	}
	if p.order.Kind == job.Plan {
		plan.Files, err = p.workspace.PackPlanFiles()
		if err != nil {
			return err
		}
	}
	p.result.Plan = plan
	return nil
}

// awaitPlanText returns the engine's rendering of the plan, or "" if there is none. The diff then stands in for it.
func (p *pipeline) awaitPlanText() string {
	if p.render == nil {
		return ""
	}
	rendered, err := p.workspace.ShownPlan(p.render)
	if err != nil {
		p.log.addf(job.Warning, "the engine's rendering of the plan is not kept: %v", err)
		return ""
	}
	return terraform.PlanText(rendered, p.planJSON, p.order.Secrets, p.log.mask)
}

// startShow starts the engine's show, unless that has been done. It does not wait for the output.
func (p *pipeline) startShow() error {
	if p.show != nil {
		return nil
	}
	show, err := p.startEngine(terraform.Show)
	if err != nil {
		return err
	}
	p.show = show
	return nil
}

// awaitPlanJSON sets planJSON and parsedPlan, unless they are set.
func (p *pipeline) awaitPlanJSON() error {
	if p.parsedPlan != nil {
		return nil
	}
	if err := p.startShow(); err != nil {
		return err
	}
	planJSON, err := p.workspace.ShownPlan(p.show)
	if err != nil {
		return err
	}
	parsedPlan, err := terraform.ParsePlan(planJSON)
	if err != nil {
		return err
	}
	p.planJSON = planJSON
	p.parsedPlan = parsedPlan
	return nil
}
