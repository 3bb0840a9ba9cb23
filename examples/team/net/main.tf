variable "stage" {
  type = string
}

variable "cidr" {
  type = string
}

resource "terraform_data" "network" {
  input = { name = "${var.stage}-net", cidr = var.cidr }
}

output "network_id" {
  value = terraform_data.network.id
}
