# A stack that needs no cloud account, and no provider:
#
#   croft template push greeting examples/stack
#   croft stack add hello --template greeting --var 'names=["Ada", "Alan"]'
#   croft stack apply hello
#   croft stack output hello

variable "names" {
  type        = list(string)
  description = "Who is greeted."
}

variable "greeting" {
  type        = string
  default     = "Hello"
  description = "What they are told."
}

resource "terraform_data" "card" {
  for_each = toset(var.names)
  input    = "${var.greeting}, ${each.key}!"
}

output "cards" {
  value = { for name, card in terraform_data.card : name => card.output }
}
