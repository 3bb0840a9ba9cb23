# A cloud that runs anywhere: its "instance" is a directory and a process on the
# executor's host, so that executor must run without its sandbox.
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

# An engine does not run the destroy step of a resource whose create step failed,
# so what must be undone is a resource of its own.
resource "terraform_data" "home" {
  input = "${var.dir}/${var.croft_name}"

  # In a sandbox, all that this starts would end with the job.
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

output "croft_machines" {
  value = {
    machine = { id = terraform_data.home.id, address = "127.0.0.1" }
  }
}
