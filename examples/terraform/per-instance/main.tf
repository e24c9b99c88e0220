# One run for each instance, in parallel. The runs take turns on the directory and share one CA.

terraform {
  required_version = ">= 1.5"
}

variable "instances" {
  type    = number
  default = 3
}

variable "dir" {
  description = "Where the keys and certificates go; back it up, and keep it out of version control"
  type        = string
  default     = "pki"
}

# Stands for aws_instance or the like, whose address is known only after apply.
resource "terraform_data" "instance" {
  count = var.instances
  input = { name = "etcd${count.index + 1}", private_ip = cidrhost("10.0.0.0/24", count.index + 11) }
}

locals {
  inventories = [
    for instance in terraform_data.instance[*].output :
    jsonencode({ etcd = { hosts = { (instance.name) = { ip = instance.private_ip } } } })
  ]
}

resource "terraform_data" "certificates" {
  count = var.instances

  # The month makes an apply renew what is due.
  triggers_replace = [local.inventories[count.index], var.dir, formatdate("YYYY-MM", plantimestamp())]

  provisioner "local-exec" {
    # With --partial, the other instances do not count as departed.
    command = "printf '%s' \"$INVENTORY\" | sanmint issue -i - --partial"
    environment = {
      INVENTORY   = local.inventories[count.index]
      SANMINT_DIR = var.dir
    }
  }
}
