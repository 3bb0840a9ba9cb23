variable "stage" {
  type = string
}

variable "replicas" {
  type = number
}

variable "network_id" {
  type        = string
  description = "An output of the stack net."
}

resource "terraform_data" "server" {
  count = var.replicas
  input = { name = "${var.stage}-app-${count.index}", network = var.network_id }
}

output "servers" {
  value = terraform_data.server[*].input.name
}
