# Hetzner Cloud. NOT RUN: this was written from the provider's documentation, and
# no test has applied it.
#
#   echo HCLOUD_TOKEN=... | croft credential set hetzner
#   croft template push hetzner examples/clouds/hetzner
#   croft cloud add hetzner --type terraform template=hetzner zones=fsn1,nbg1,hel1 \
#     var.ssh_keys='["ada"]' --credential hetzner
#
# The module does not declare croft_constraints, so Croft refuses all constraints.
# To choose a size, set var.server_type in the pool's settings.

terraform {
  required_providers {
    hcloud = { source = "hetznercloud/hcloud", version = "~> 1.45" }
  }
}

variable "server_type" {
  type    = string
  default = "cx23"
}

variable "ssh_keys" {
  description = "The names or ids of SSH keys in the project. Without one, Hetzner gives each server a root password, and mails it."
  type        = list(string)
  default     = []
}

variable "croft_name" { type = string }
variable "croft_tags" { type = map(string) }

variable "croft_zone" {
  type    = string
  default = "fsn1"
}

variable "croft_base" {
  type    = string
  default = "ubuntu@24.04"
}

variable "croft_user_data" {
  type      = map(string)
  sensitive = true
  default   = { machine = "" }
}

locals {
  # Two attempts for one machine have the same croft_name, and can overlap.
  name   = "${substr(var.croft_name, 0, 36)}-${var.croft_tags["croft-token"]}"
  labels = { for key, value in var.croft_tags : key => value if startswith(key, "croft-") }
}

resource "hcloud_server" "machine" {
  name        = local.name
  server_type = var.server_type
  location    = var.croft_zone
  image       = replace(var.croft_base, "@", "-")
  labels      = local.labels
  ssh_keys    = var.ssh_keys
  user_data   = var.croft_user_data["machine"]

  # Without this, a change to ssh_keys would replace the server.
  lifecycle {
    ignore_changes = [ssh_keys]
  }
}

output "croft_machines" {
  value = {
    machine = { id = hcloud_server.machine.id, address = hcloud_server.machine.ipv4_address }
  }
}
