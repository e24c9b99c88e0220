# The external data source: a bad address stops the plan, and only a change that matters starts a run.

terraform {
  required_version = ">= 1.5"
  required_providers {
    external = { source = "hashicorp/external", version = "~> 2.3" }
  }
}

variable "members" {
  description = "etcd's members, each with its inventory variables"
  type        = map(map(string))
  default = {
    etcd1 = { ip = "10.0.0.11", access_ip = "ec2-203-0-113-11.eu-west-1.compute.amazonaws.com" }
    etcd2 = { ip = "10.0.0.12", access_ip = "203.0.113.12" }
    etcd3 = { ip = "10.0.0.13" }
  }
}

variable "dir" {
  description = "Where the keys and certificates go; back it up, and keep it out of version control"
  type        = string
  default     = "pki"
}

locals {
  inventory = jsonencode({ etcd = { hosts = var.members } })
}

data "external" "etcd" {
  program = ["sanmint", "terraform"]
  query   = { inventory = local.inventory }
}

resource "terraform_data" "certificates" {
  # The month makes an apply renew what is due.
  triggers_replace = [data.external.etcd.result.hash, var.dir, formatdate("YYYY-MM", plantimestamp())]

  provisioner "local-exec" {
    command = "printf '%s' \"$INVENTORY\" | sanmint issue -i -"
    environment = {
      INVENTORY   = local.inventory
      SANMINT_DIR = var.dir
    }
  }
}

output "hosts" {
  description = "Each host's dns_names, ip_addresses and hash"
  value       = jsondecode(data.external.etcd.result.hosts)
}

output "openssl_conf" {
  value = data.external.etcd.result.openssl_conf
}

output "warnings" {
  value = jsondecode(data.external.etcd.result.warnings)
}
