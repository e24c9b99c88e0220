# Certificates for a whole etcd cluster, made again whenever the hosts change.

terraform {
  required_version = ">= 1.5"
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

variable "clients" {
  description = "The hosts that get a client certificate"
  type        = set(string)
  default     = ["master1"]
}

variable "dir" {
  description = "Where the keys and certificates go; back it up, and keep it out of version control"
  type        = string
  default     = "pki"
}

locals {
  inventory = jsonencode({
    etcd         = { hosts = var.members }
    etcd_clients = { hosts = { for name in var.clients : name => {} } }
  })
}

resource "terraform_data" "certificates" {
  # The month makes an apply renew what is due.
  triggers_replace = [local.inventory, var.dir, formatdate("YYYY-MM", plantimestamp())]

  provisioner "local-exec" {
    # Values travel in the environment, so the shell never parses them.
    command = "printf '%s' \"$INVENTORY\" | sanmint issue -i -"
    environment = {
      INVENTORY   = local.inventory
      SANMINT_DIR = var.dir
    }
  }
}
