# Google Compute Engine. NOT RUN: this was written from the provider's documentation,
# and no test has applied it.
#
#   croft credential set google --from-file GOOGLE_CREDENTIALS=key.json </dev/null
#   croft template push google examples/clouds/google
#   croft cloud add google --type terraform template=google var.project=PROJECT \
#     zones=europe-west1-b,europe-west1-c --credential google

terraform {
  required_providers {
    google = { source = "hashicorp/google", version = ">= 5.0" }
  }
}

variable "project" { type = string }

variable "network" {
  type    = string
  default = "default"
}

variable "croft_name" { type = string }
variable "croft_tags" { type = map(string) }

variable "croft_zone" {
  type    = string
  default = "europe-west1-b"
}

variable "croft_base" {
  type    = string
  default = "debian-cloud/debian-12"
}

variable "croft_constraints" {
  type = object({
    arch          = string
    cores         = number
    mem_mib       = number
    root_disk_mib = number
    instance_type = string
  })

  # A constraint that the module does not meet must fail, and not be ignored.
  validation {
    condition     = alltrue([for key in ["arch", "cores", "mem_mib"] : var.croft_constraints[key] == null])
    error_message = "This cloud takes only instance-type and root-disk."
  }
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

resource "google_compute_instance" "machine" {
  project      = var.project
  name         = local.name
  zone         = var.croft_zone
  machine_type = coalesce(var.croft_constraints.instance_type, "e2-small")
  labels       = local.labels

  metadata_startup_script = var.croft_user_data["machine"]

  boot_disk {
    initialize_params {
      image = var.croft_base
      size  = try(ceil(var.croft_constraints.root_disk_mib / 1024), null)
    }
  }

  network_interface {
    network = var.network
    access_config {}
  }
}

output "croft_machines" {
  value = {
    machine = {
      id      = google_compute_instance.machine.instance_id
      address = google_compute_instance.machine.network_interface[0].network_ip
    }
  }
}
