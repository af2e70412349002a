# Renders a cluster file from what Terraform or OpenTofu knows about the machines:
#
#   tofu apply
#   tofu output -raw cluster | nodectl apply -c -
#
# Terraform owns the machines and nodectl their labels, so a label edit replaces nothing.

variable "machines" {
  type = map(object({ address = string, role = string, rack = string }))
  default = {
    cp-1     = { address = "192.0.2.10", role = "controller", rack = "r1" }
    worker-1 = { address = "192.0.2.20", role = "worker", rack = "r2" }
  }
}

output "cluster" {
  value = yamlencode({
    metadata = { name = "prod" }
    spec = {
      kubeadm = { version = "v1.34.3" }
      hosts = [for name, machine in var.machines : {
        hostname = name
        role     = machine.role
        ssh      = { address = machine.address }
        labels   = { apply = { rack = machine.rack } }
      }]
    }
  })
}
