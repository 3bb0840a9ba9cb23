package jobs_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// switchToViewer has all later commands use the token of a viewer.
func (f *fixture) switchToViewer() {
	token := f.croft("token", "create", "reader", "--role", "viewer")
	f.env = append(f.env, "CROFT_TOKEN="+token)
}

// readStackAndJobs returns all the JSON that commands show of the stack "a", and of some jobs.
func (f *fixture) readStackAndJobs(jobIDs ...string) string {
	commands := [][]string{
		{"stack", "show", "a"},
		{"stack", "output", "a"},
		{"job", "list"},
	}
	for _, id := range jobIDs {
		commands = append(commands, []string{"job", "show", id}, []string{"job", "logs", id})
	}

	var shown string
	for _, args := range commands {
		shown += f.croft(append(args, "--format=json")...)
	}
	return shown
}

func TestSecretsStayPutInJobs(t *testing.T) {
	const (
		key      = "AKIA-first-half-second-half"
		password = "correct-horse-battery"

		// This script prints the key in two writes, with a pause between them.
		printInHalves = `env >env; printf %.15s $KEY; sleep 0.3; echo $KEY | cut -c16-`

		// This script fails until the gate is open, which puts the key in an error message.
		printAndFail = `echo $KEY; test -e go`
	)
	withEachEngine(t, func(t *testing.T, engine string) {
		f := newFixture(t, engine)
		f.write("lab.env", "KEY="+key+"\n")
		f.croft("credential", "set", "lab", "--file", "lab.env")
		f.addStack("a", chainModule(printInHalves, printAndFail)+`
variable "password" { sensitive = true }
resource "terraform_data" "bare" { input = "is ${nonsensitive(var.password)}" }
output "bare" { value = terraform_data.bare.output }
output "hidden" {
  value     = var.password
  sensitive = true
}`, "--var", "password="+password)

		// A stack can use a credential only once its model has been granted it.
		f.croftExits(1, "not granted to model default", "stack", "set", "a", "--credential", "lab")
		f.croft("credential", "set", "lab", "--file", "lab.env", "--grant", "default")
		f.croft("stack", "set", "a", "--credential", "lab")
		f.croftExits(1, "in use by stack a", "credential", "remove", "lab")

		shown := f.croft("stack", "plan", "a")
		shown += f.croftExits(1, `Output: \*\*\*`, "stack", "apply", "a", "--yes")
		f.openGate()
		shown += f.croft("stack", "apply", "a", "--yes")
		require.Regexp(t, `terraform_data.r1: \*\*\*\n.*r1: \*\*\*\n`, shown)

		// The job's environment has the credential, and none of the executor's own variables.
		jobEnv := f.read("env")
		require.Contains(t, jobEnv, "KEY="+key)
		requireContainsNone(t, jobEnv, "LEAK", "CROFT_")

		// A secret is shown only when an output is asked for by name, and is never stored in the clear.
		for _, args := range [][]string{
			{"job", "logs", "3"},
			{"job", "show", "3"},
			{"job", "list"},
			{"stack", "show", "a"},
			{"stack", "output", "a"},
		} {
			shown += f.croft(args...)
			shown += f.croft(append(args, "--format=json")...)
		}
		require.Equal(t, password+"\n", f.croft("stack", "output", "a", "hidden"))
		for _, name := range []string{"croft.db", "croft.db-wal", "controller.log"} {
			shown += f.read("home/controller/" + name)
		}
		requireContainsNone(t, shown, "first-half", "second-half", password)
	})
}

func TestSecretsStayPutAfterTheyAreReplaced(t *testing.T) {
	f := newFixture(t, "tofu")
	f.write("old.env", "TF_VAR_key=old-credential\nAWS_REGION=us-east-1\nSTAGE=staging\n")
	f.write("new.env", "TF_VAR_key=new-credential\nAWS_REGION=us-east-1\nSTAGE=staging\n")
	f.croft("credential", "set", "lab", "--file", "old.env", "--grant", "default", "--plain", "STAGE")
	f.addStack("a", `variable "key" {}
variable "password" { sensitive = true }
variable "phrase" { sensitive = true }
variable "once" { ephemeral = true }
resource "terraform_data" "r" { input = [var.key, nonsensitive(var.password), nonsensitive(var.phrase)] }
output "all" { value = terraform_data.r.output }
output "arn" { value = "arn:aws:ec2:us-east-1:staging" }`,
		"--credential", "lab", "--var", "password=old-password", "--env", "TF_VAR_phrase=old-phrase", "--var", "once=fleeting")
	apply := f.stackJob("apply", "a", "--yes")
	firstPlan := f.stackJob("plan", "a", "--var", "password=new-password")

	// The state still has the old secrets after the stack has been given new ones.
	f.croft("credential", "set", "lab", "--file", "new.env")
	f.croft("stack", "set", "a", "--var", "password=new-password", "--env", "TF_VAR_phrase=new-phrase")
	secondPlan := f.stackJob("plan", "a")
	require.Regexp(t, `input\[0\] = "\*\*\*" -> "\*\*\*"`, f.showJob(secondPlan).Diff)
	require.Equal(t, `["old-credential","old-password","old-phrase"]`+"\n", f.croft("stack", "output", "a", "all"))

	// A viewer sees neither the old nor the new, but does see the credential's plain values.
	f.switchToViewer()
	shown := f.readStackAndJobs(apply, firstPlan, secondPlan)
	requireContainsNone(t, shown, "-credential", "-password", "-phrase", "fleeting")
	require.Contains(t, shown, "arn:aws:ec2:us-east-1:staging")
	require.Equal(t, "arn:aws:ec2:us-east-1:staging\n", f.croft("stack", "output", "a", "arn"))
	f.croftExits(1, "shown only to an operator", "stack", "output", "a", "all")
}

func TestSecretsStayPutWhenATemplateDropsSensitive(t *testing.T) {
	f := newFixture(t, "tofu")
	f.addStack("a", `variable "password" { sensitive = true }
variable "pin" { sensitive = true }`, "--var", "password=correct-horse", "--var", "pin=x7q")

	f.write("a/main.tf", `variable "password" {}
variable "pin" {}
output "password" { value = var.password }`)
	f.croft("template", "push", "a", "a")
	apply := f.stackJob("apply", "a", "--yes", "--template", "a@2")
	requireContainsNone(t, f.readStackAndJobs(apply), "correct-horse", "x7q")

	// A value that is set afterwards is no secret.
	f.croft("stack", "set", "a", "--var", "pin=open")
	require.Regexp(t, `pin +"?open`, f.croft("stack", "show", "a"))
}

func TestSecretsStayPutInTheSourceOfAModule(t *testing.T) {
	f := newFixture(t, "tofu")
	f.addStack("a", `module "m" { source = "git::https://bot:hunter2@127.0.0.1:1/m.git" }`)

	shown := f.croftExits(1, "download", "stack", "plan", "a")
	shown += f.readStackAndJobs("2")
	require.Regexp(t, `bot:\*\*\*@127.0.0.1`, shown)
	require.NotContains(t, shown, "hunter2")
}

func TestSecretsStayPutInATemplatesOwnFiles(t *testing.T) {
	f := newFixture(t, "tofu")
	f.addStack("a", `variable "password" { sensitive = true }
variable "database" { default = "postgres://app:hunter2@db/app" }
resource "terraform_data" "r" { input = nonsensitive(var.password) }
output "password" { value = terraform_data.r.output }`)
	f.write("a/site.auto.tfvars", `password = "correct-horse"`)
	f.croft("template", "push", "a", "a")
	apply := f.stackJob("apply", "a", "--yes", "--template", "a@2")
	require.Contains(t, f.croft("stack", "output", "a", "password"), "correct-horse")

	f.switchToViewer()
	shown := f.readStackAndJobs(apply)
	shown += f.croft("template", "show", "a", "--format=json")
	requireContainsNone(t, shown, "correct-horse", "hunter2")
}
