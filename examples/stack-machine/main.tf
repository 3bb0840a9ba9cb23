# A stack whose machine really joins. Its "instance" is a directory and a process
# on the executor's host, so that executor must run without its sandbox:
#
#   croft down && croft up --executor-sandbox=false
#   croft template push box examples/stack-machine
#   croft stack add box --template box --var dir=$HOME/croft-box
#   croft stack apply box
#   croft status
#   croft stack destroy box
#
# On a cloud, pass var.croft_user_data["web"] as the instance's user data.

variable "dir" {
  type        = string
  description = "An absolute path under which the machine's agent lives."

  validation {
    condition     = startswith(var.dir, "/")
    error_message = "The path must be absolute: a job's own directory does not last."
  }
}

# The keys of this default name the machines. Croft fills in the values.
variable "croft_user_data" {
  type      = map(string)
  sensitive = true
  default   = { web = "" }
}

resource "terraform_data" "web" {
  triggers_replace = { dir = var.dir }

  # In a sandbox, all that this starts would end with the job.
  provisioner "local-exec" {
    command = "test -z \"$CROFT_SANDBOX\" || { echo 'This template needs an executor with --sandbox=false.'; exit 1; }"
  }

  provisioner "local-exec" {
    command = "printf %s \"$USER_DATA\" | sh"
    environment = {
      USER_DATA       = var.croft_user_data["web"]
      CROFT_AGENT_DIR = "${var.dir}/${self.id}"
    }
  }

  provisioner "local-exec" {
    when        = destroy
    command     = "test ! -e \"$DIR/agent.json\" || \"$DIR/croft\" agent uninstall --dir \"$DIR\""
    environment = { DIR = "${self.triggers_replace.dir}/${self.id}" }
  }
}

# The id must change whenever the instance is replaced.
output "croft_machines" {
  value = {
    web = { id = terraform_data.web.id, address = "127.0.0.1" }
  }
}
