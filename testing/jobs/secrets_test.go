package jobs_test

import (
	"testing"
)

// asViewer has all later commands of a site made with the token of a viewer.
func (s *site) asViewer() {
	s.env = append(s.env, "CROFT_TOKEN="+s.croft("token", "create", "reader", "--role", "viewer"))
}

// allShown returns what can be read of the stack a, and of its jobs.
func (s *site) allShown(jobs ...string) (shown string) {
	const stack = "a"
	commands := [][]string{{"stack", "show", stack}, {"stack", "output", stack}, {"job", "list"}}
	for _, id := range jobs {
		commands = append(commands, []string{"job", "show", id}, []string{"job", "logs", id})
	}
	for _, args := range commands {
		shown += s.croft(append(args, "--format=json")...)
	}
	return shown
}

func TestSecretsStayPutAfterTheyAreReplaced(t *testing.T) {
	s := newSite(t, "tofu")
	s.write("old.env", "TF_VAR_key=old-credential\nAWS_REGION=us-east-1\nSTAGE=staging\n")
	s.write("new.env", "TF_VAR_key=new-credential\nAWS_REGION=us-east-1\nSTAGE=staging\n")
	s.croft("credential", "set", "lab", "--file", "old.env", "--grant", "default", "--plain", "STAGE")
	s.stack("a", `variable "key" {}
variable "password" { sensitive = true }
variable "phrase" { sensitive = true }
variable "once" { ephemeral = true }
resource "terraform_data" "r" { input = [var.key, nonsensitive(var.password), nonsensitive(var.phrase)] }
output "all" { value = terraform_data.r.output }
output "arn" { value = "arn:aws:ec2:us-east-1:staging" }`,
		"--credential", "lab", "--var", "password=old-password", "--env", "TF_VAR_phrase=old-phrase", "--var", "once=fleeting")
	jobs := []string{s.queue("apply", "a", "--yes"), s.queue("plan", "a", "--var", "password=new-password")}
	s.croft("credential", "set", "lab", "--file", "new.env")
	s.croft("stack", "set", "a", "--var", "password=new-password", "--env", "TF_VAR_phrase=new-phrase")
	jobs = append(jobs, s.queue("plan", "a"))
	matches(t, s.job(jobs[2]).Diff, `input\[0\] = "\*\*\*" -> "\*\*\*"`)
	equal(t, s.croft("stack", "output", "a", "all"), `["old-credential","old-password","old-phrase"]`+"\n")

	s.asViewer()
	shown := s.allShown(jobs...)
	lacks(t, shown, "-credential", "-password", "-phrase", "fleeting")
	matches(t, shown, "arn:aws:ec2:us-east-1:staging")
	equal(t, s.croft("stack", "output", "a", "arn"), "arn:aws:ec2:us-east-1:staging\n")
	s.fails(1, "shown only to an operator", "stack", "output", "a", "all")
}

func TestSecretsStayPutWhenATemplateDropsSensitive(t *testing.T) {
	s := newSite(t, "tofu")
	s.stack("a", `variable "password" { sensitive = true }
variable "pin" { sensitive = true }`, "--var", "password=correct-horse", "--var", "pin=x7q")
	s.write("a/main.tf", `variable "password" {}
variable "pin" {}
output "password" { value = var.password }`)
	s.croft("template", "push", "a", "a")
	apply := s.queue("apply", "a", "--yes", "--template", "a@2")
	lacks(t, s.allShown(apply), "correct-horse", "x7q")

	s.croft("stack", "set", "a", "--var", "pin=open")
	matches(t, s.croft("stack", "show", "a"), "pin +\"?open")
}

func TestSecretsStayPutInTheSourceOfAModule(t *testing.T) {
	s := newSite(t, "tofu")
	s.stack("a", `module "m" { source = "git::https://bot:hunter2@127.0.0.1:1/m.git" }`)
	shown := s.fails(1, "download", "stack", "plan", "a") + s.allShown("2")
	matches(t, shown, `bot:\*\*\*@127.0.0.1`)
	lacks(t, shown, "hunter2")
}

func TestSecretsStayPutInATemplatesOwnFiles(t *testing.T) {
	s := newSite(t, "tofu")
	s.stack("a", `variable "password" { sensitive = true }
variable "database" { default = "postgres://app:hunter2@db/app" }
resource "terraform_data" "r" { input = nonsensitive(var.password) }
output "password" { value = terraform_data.r.output }`)
	s.write("a/site.auto.tfvars", `password = "correct-horse"`)
	s.croft("template", "push", "a", "a")
	apply := s.queue("apply", "a", "--yes", "--template", "a@2")
	matches(t, s.croft("stack", "output", "a", "password"), "correct-horse")

	s.asViewer()
	lacks(t, s.allShown(apply)+s.croft("template", "show", "a", "--format=json"), "correct-horse", "hunter2")
}
