# A cloud that needs no account. Its instance is a directory and a process on the
# executor's host, so the executor must run without its sandbox.
#
#   croft down && croft up --executor-sandbox=false
#   croft template push box examples/clouds/local
#   croft cloud add box --type terraform template=box var.dir=$HOME/croft-boxes
#   croft model add box --cloud box
#   croft machine add -m box -n 2 --wait

variable "dir" {
  type        = string
  description = "An absolute path under which the agents live."

  validation {
    condition     = startswith(var.dir, "/")
    error_message = "The path must be absolute: a job's own directory does not last."
  }
}

variable "croft_name" {
  type    = string
  default = "machine"
}

variable "croft_user_data" {
  type      = map(string)
  sensitive = true
  default   = { machine = "" }
}

# A template that declares this variable can stop and start its machine.
variable "croft_running" {
  type    = bool
  default = true
}

# An engine does not run the destroy step of a resource whose create step failed.
# So the clean-up belongs to this resource, and not to the one that boots the agent.
resource "terraform_data" "home" {
  input = "${var.dir}/${var.croft_name}"

  # In a sandbox, the agent would be killed when the job ends.
  provisioner "local-exec" {
    command = "test -z \"$CROFT_SANDBOX\" || { echo 'This template needs an executor with --sandbox=false.'; exit 1; }"
  }

  provisioner "local-exec" {
    when        = destroy
    command     = "if test -e \"$DIR/agent.json\"; then \"$DIR/croft\" agent uninstall --dir \"$DIR\"; else rm -rf \"$DIR\"; fi"
    environment = { DIR = "${self.input}-${self.id}" }
  }
}

resource "terraform_data" "boot" {
  provisioner "local-exec" {
    command = "printf %s \"$USER_DATA\" | sh"
    environment = {
      USER_DATA       = var.croft_user_data["machine"]
      CROFT_AGENT_DIR = "${terraform_data.home.input}-${terraform_data.home.id}"
    }
  }
}

resource "terraform_data" "power" {
  depends_on       = [terraform_data.boot]
  triggers_replace = var.croft_running

  provisioner "local-exec" {
    command = "\"$DIR/croft\" agent $ACTION --dir \"$DIR\""
    environment = {
      ACTION = var.croft_running ? "start" : "halt"
      DIR    = "${terraform_data.home.input}-${terraform_data.home.id}"
    }
  }
}

output "croft_machines" {
  value = {
    machine = { id = terraform_data.home.id, address = "127.0.0.1" }
  }
}
