package jobs_test

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

func TestTheExampleStackLivesAndGoes(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		s := newSandboxedSite(t, engine)
		equal(t, s.croft("template", "push", "greeting", filepath.Join(parts.Root(), "examples/stack"), "--engine", engine), "greeting@1\n")
		matches(t, s.croft("template", "show", "greeting", "--format=json"), `"default": "Hello"`)
		s.croft("stack", "add", "hello", "--template", "greeting")
		s.fails(1, "needs a value for names", "stack", "plan", "hello")
		s.fails(1, `no variable "name"; did you mean`, "stack", "set", "hello", "--var", "name=x")
		s.fails(1, `type list\(string\)`, "stack", "set", "hello", "--var", "names={a=1}")
		s.croft("stack", "set", "hello", "--var", `names=["Ada", "Alan"]`)
		s.fails(1, "--yes", "stack", "apply", "hello")
		equal(t, len(ask[struct{ Jobs []struct{} }](s, "job", "list").Jobs), 1)

		id := s.queue("apply", "hello", "--yes")
		j := s.job(id)
		equal(t, []int{j.Changes.Add, j.Percent}, []int{2, 100})
		matches(t, s.croft("job", "show", id), `\+ terraform_data.card\["Ada"\] will be created`)
		id = s.queue("apply", "hello", "--yes", "--var", "greeting=Hi")
		matches(t, s.job(id).Diff, `~ input = "Hello, Ada!" -> "Hi, Ada!"`)
		matches(t, s.croft("job", "show", id, "--plan-json"), `"resource_changes"`)
		equal(t, s.croft("stack", "output", "hello", "cards"), `{"Ada":"Hi, Ada!","Alan":"Hi, Alan!"}`+"\n")
		equal(t, s.resources("hello"), []string{`terraform_data.card["Ada"]`, `terraform_data.card["Alan"]`})
		equal(t, s.job(s.queue("plan", "hello", "--replace", `terraform_data.card["Ada"]`)).Changes, struct{ Add, Change, Destroy int }{Add: 1, Change: 0, Destroy: 1})
		s.croft("stack", "plan", "hello", "--refresh-only", "--exit-code")
		s.croft("stack", "destroy", "hello", "--yes", "--target", `terraform_data.card["Ada"]`)
		equal(t, len(s.resources("hello")), 1)

		s.fails(1, "still has 1 resource", "stack", "remove", "hello")
		s.fails(1, "in use by stack hello", "template", "remove", "greeting")
		s.fails(1, "--destroy-stacks", "model", "remove", "default", "--yes")
		s.fails(1, "--destroy-stacks", "down", "--destroy", "--yes")
		destroying := s.queue("plan", "hello", "--destroy")
		s.fails(1, "1 to destroy.*confirm it with --yes", "stack", "apply", "hello", "--plan", destroying)
		equal(t, len(s.resources("hello")), 1)
		s.croft("stack", "apply", "hello", "--plan", destroying, "--yes")
		equal(t, s.show("hello").Status, "destroyed")
		s.croft("stack", "remove", "hello")
		s.croft("template", "remove", "greeting")
	})
}

func TestASavedPlanIsAppliedOnceAndNeverWhenStale(t *testing.T) {
	s := newSite(t, "tofu")
	s.stack("a", `variable "v" { default = "one" }
output "v" { value = var.v }`)
	s.fails(3, "Apply it with", "stack", "plan", "a", "--exit-code")
	first, second := s.queue("plan", "a", "--var", "v=two"), s.queue("plan", "a")
	lacks(t, s.croft("stack", "show", "a"), "two")
	s.croft("stack", "apply", "a", "--plan", first)
	equal(t, s.croft("stack", "output", "a", "v"), "two\n")
	s.croft("stack", "plan", "a", "--exit-code")
	s.fails(1, "already applied", "stack", "apply", "a", "--plan", first)
	s.fails(1, "stale: the state has changed", "stack", "apply", "a", "--plan", second)
	s.fails(1, "not a plan of stack a", "stack", "apply", "a", "--plan", "1")

	s.write("state", s.croft("stack", "state", "pull", "a"))
	s.croft("template", "push", "a", "a")
	for _, change := range [][]string{{"set", "a", "--var", "v=three"}, {"set", "a", "--template", "a@2"}, {"state", "push", "a", "state"}} {
		plan := s.queue("plan", "a")
		s.croft(append([]string{"stack"}, change...)...)
		s.fails(1, "stale", "stack", "apply", "a", "--plan", plan)
	}
	plan := s.queue("plan", "a")
	s.croft("stack", "set", "a", "--var", "v=three")
	s.croft("stack", "apply", "a", "--plan", plan)
}

func TestAnotherExecutorAppliesAPlanWithTheFilesThatPlanningWrote(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		parts.Need(t, "providers")
		s := newSite(t, engine, "--no-executor")
		s.executor("planner", "--kinds=import,plan")
		s.write("a/common/main.tf", `output "word" { value = "shared" }`)
		s.write("a/envs/prod/main.tf", random+`
module "common" { source = "../../common" }
resource "random_id" "r" { byte_length = 4 }
resource "terraform_data" "r" {
  provisioner "local-exec" { command = "cp .terraform.lock.hcl $SITE/lock; cp planned.log $SITE/planned" }
}
output "word" { value = module.common.word }`)
		s.croft("template", "push", "a", "a", "--workdir", "envs/prod", "--engine", engine)
		s.croft("stack", "add", "a", "--template", "a", "--env", "TF_LOG=trace", "--env", "TF_LOG_PATH=planned.log")
		id := s.queue("apply", "a", "--plan", s.queue("plan", "a"), "--detach")
		matches(t, s.job(id).Message, "no executor without tags takes apply jobs")
		s.executor("applier", "--kinds=apply")
		s.awaitJob(id, "succeeded")
		matches(t, s.read("lock"), "hashicorp/random")
		matches(t, s.read("planned"), `CLI command args.*"plan"`)
		equal(t, s.croft("stack", "output", "a", "word"), "shared\n")
	})
}

func TestAModulesFilesArriveWhole(t *testing.T) {
	s := newSite(t, "tofu")
	big := make([]byte, 30<<20)
	_, _ = rand.Read(big)
	s.write("a/bin/run.sh", "#!/bin/sh\nsha256sum <link >$SITE/sum; readlink link >$SITE/link; find . -type f >$SITE/files\n")
	require.NoError(t, os.WriteFile(s.path("a/bin/big"), big, 0o644))
	require.NoError(t, os.Chmod(s.path("a/bin/run.sh"), 0o755))
	require.NoError(t, os.Symlink("bin/big", s.path("a/link")))
	s.write("a/.terraformignore", "*.secret\n")
	for _, name := range []string{"a/x.secret", "a/bin/.git/HEAD", "a/bin/.terraform/left", "a/bin/old.tfstate"} {
		s.write(name, "x")
	}
	s.stack("a", `resource "terraform_data" "r" {
  provisioner "local-exec" { command = "./bin/run.sh" }
}`)
	s.croft("stack", "apply", "a", "--yes")
	equal(t, s.read("sum")+s.read("link"), fmt.Sprintf("%x  -\nbin/big\n", sha256.Sum256(big)))
	lacks(t, s.read("files"), "x.secret", "HEAD", "left", "old.tfstate")

	s.write("a/broken.tf", "\n\nresource {{\n")
	s.fails(1, `cannot import template a: broken.tf:3: `, "template", "push", "a", "a")
	equal(t, ask[struct{ Version int }](s, "template", "show", "a").Version, 1)
}

func TestAModuleSeesExactlyTheValuesThatWereGiven(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		const awkward = "a \"quoted\" 'value' \\ with\n\tlines, ${x}, %{if}, $(touch pwned), <&> and 日本語 "
		encoded, _ := json.Marshal(awkward)
		s := newSite(t, engine)
		s.write("a/own.auto.tfvars", "text = \"the module's own\"\npreset = 1\n")
		s.write("values.tfvars", "big = 12345678901234567890123\nhcl = { k = [<<END\n$${x}\nEND\n] }\n")
		s.write("values.json", `{"file": `+string(encoded)+`, "another_stacks": 1}`)
		s.stack("a", `variable "text" { type = string }
variable "file" {}
variable "preset" {}
variable "env" {}
variable "big" { type = number }
variable "on" { type = bool }
variable "hcl" { type = map(list(string)) }
variable "nested" { type = map(object({ v = string, n = optional(number, 7) })) }
output "text" { value = var.text }
output "all" { value = [var.file, var.env, var.big, var.on, var.hcl, var.nested] }`,
			"--var", "text="+awkward, "--var", "on=true", "--var", `nested={"k.1": {"v": `+string(encoded)+`}}`,
			"--var-file", "values.tfvars", "--var-file", "values.json", "--env", "TF_VAR_env="+awkward)
		s.croft("stack", "apply", "a", "--yes")
		equal(t, s.croft("stack", "output", "a", "text"), awkward+"\n")
		equal(t, s.croft("stack", "output", "a", "all"),
			fmt.Sprintf(`[%s,%[1]s,12345678901234567890123,true,{"k":["${x}\n"]},{"k.1":{"n":7,"v":%[1]s}}]`+"\n", encoded))
	})
}

func TestSecretsStayPutInJobs(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		const key, password = "AKIA-first-half-second-half", "correct-horse-battery"
		s := newSite(t, engine)
		s.write("lab.env", "KEY="+key+"\n")
		s.croft("credential", "set", "lab", "--file", "lab.env")
		s.stack("a", chain(`env >env; printf %.15s $KEY; sleep 0.3; echo $KEY | cut -c16-`, `echo $KEY; test -e go`)+`
variable "password" { sensitive = true }
resource "terraform_data" "bare" { input = "is ${nonsensitive(var.password)}" }
output "bare" { value = terraform_data.bare.output }
output "hidden" {
  value     = var.password
  sensitive = true
}`, "--var", "password="+password)
		s.fails(1, "not granted to model default", "stack", "set", "a", "--credential", "lab")
		s.croft("credential", "set", "lab", "--file", "lab.env", "--grant", "default")
		s.croft("stack", "set", "a", "--credential", "lab")
		s.fails(1, "in use by stack a", "credential", "remove", "lab")

		shown := s.croft("stack", "plan", "a") + s.fails(1, `Output: \*\*\*`, "stack", "apply", "a", "--yes")
		s.write("go", "")
		shown += s.croft("stack", "apply", "a", "--yes")
		matches(t, shown, `terraform_data.r1: \*\*\*\n.*r1: \*\*\*\n`)
		matches(t, s.read("env"), "KEY="+key)
		lacks(t, s.read("env"), "LEAK", "CROFT_")
		for _, args := range [][]string{{"job", "logs", "3"}, {"job", "show", "3"}, {"job", "list"}, {"stack", "show", "a"}, {"stack", "output", "a"}} {
			shown += s.croft(args...) + s.croft(append(args, "--format=json")...)
		}
		equal(t, s.croft("stack", "output", "a", "hidden"), password+"\n")
		for _, name := range []string{"croft.db", "croft.db-wal", "controller.log"} {
			shown += s.read("home/controller/" + name)
		}
		lacks(t, shown, "first-half", "second-half", password)
	})
}

func TestEphemeralVariablesReachTheApplyOfASavedPlan(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		s := newSite(t, engine)
		s.stack("a", `variable "once" { ephemeral = true }
variable "kept" { type = map(number) }
resource "terraform_data" "r" {
  input = var.kept
  provisioner "local-exec" { command = "echo ${var.once} >$SITE/once" }
}`, "--var", "once=fleeting", "--var", `kept={"a": "1"}`)
		s.croft("stack", "apply", "a", "--plan", s.queue("plan", "a"))
		equal(t, s.read("once"), "fleeting\n")
	})
}

func TestDestroyingAStackThatWasNeverAppliedNeedsNoExecutor(t *testing.T) {
	s := newSite(t, "tofu")
	s.stack("a", `variable "unset" {}`, "--executor-tag", "site=nowhere")
	s.croft("stack", "destroy", "a", "--yes")
	s.croft("model", "remove", "default", "--yes", "--wait")
}

type machineView struct {
	ID, Stack string
	Agent     struct{ Status string }
	Instance  struct {
		ID, Status, Message string
		Addresses           []string
	}
}

func (s *site) machines() []machineView {
	return ask[struct{ Machines []machineView }](s, "status").Machines
}

func TestADeclaredMachineJoinsHostsContainersAndGoes(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		parts.Need(t, "curl")
		s := newSite(t, engine)
		s.croft("template", "push", "box", filepath.Join(parts.Root(), "examples/stack-machine"), "--engine", engine)
		s.croft("stack", "add", "box", "--template", "box", "--var", "dir="+s.path("box"))
		plan := s.queue("plan", "box")
		equal(t, len(s.machines()), 0)
		s.croft("stack", "apply", "box", "--plan", plan)
		first := s.machines()[0]
		equal(t, []string{first.ID, first.Stack, first.Agent.Status, first.Instance.Status, first.Instance.Addresses[0]},
			[]string{"0", "box", "started", "running", "127.0.0.1"})
		s.croft("machine", "add", "process:0", "--wait")
		s.fails(1, "declared by stack box", "machine", "remove", "0", "--yes")
		s.croft("model", "config", "provisioner-harvest-mode=all")
		s.croft("harvest")
		identity := func(id string) string { // all but the addresses, which an agent learns
			_, rest, _ := strings.Cut(s.read("box/"+id+"/agent.json"), "ca_cert")
			return rest
		}
		config := identity(first.Instance.ID)

		s.croft("down")
		s.up("--advertise=localhost")
		s.croft("stack", "apply", "box", "--yes", "--replace", "terraform_data.web")
		second := s.machines()[0]
		equal(t, []bool{second.ID == first.ID, second.Instance.ID == first.Instance.ID, second.Agent.Status == "started"}, []bool{true, false, true})
		equal(t, identity(second.Instance.ID), config)
		s.croft("wait")
		equal(t, len(s.machines()), 2)

		if engine == "tofu" {
			s.croft("stack", "destroy", "box", "--yes")
			equal(t, len(s.machines()), 0)
		}
		s.croft("down", "--destroy", "--destroy-stacks", "--yes")
	})
}

func TestAnApplyNamesTheMachinesThatAreAbsentOrDoNotJoin(t *testing.T) {
	s := newSite(t, "tofu")
	s.croft("model", "config", "agent-start-timeout=500ms")
	s.stack("a", `variable "croft_user_data" { default = { db = "", web = "" } }
variable "listed" { type = set(string) }
output "croft_machines" { value = { for key in var.listed : key => { id = "i-${key}" } } }`, "--var", `listed=["web"]`)
	s.fails(1, `machine db \(0\): it is absent from the output croft_machines; machine web \(1\): the agent did not join`, "stack", "apply", "a", "--yes")
	matches(t, s.croft("status"), "0 +stack/a +pending +error .*croft stack apply a")
	said := s.fails(1, `machine db \(0\), web \(1\): the agent did not join within 500ms`, "stack", "apply", "a", "--yes", "--var", `listed=["db", "web"]`)
	equal(t, strings.Contains(said, "waiting for the agent of machine db (0)"), true)
	s.croft("stack", "destroy", "a", "--yes")
	equal(t, len(s.machines()), 0)
}
