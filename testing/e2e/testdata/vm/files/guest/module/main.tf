resource "terraform_data" "probe" {
  provisioner "local-exec" {
    command = "for address in world.test 127.0.0.1:5000; do curl -sm 60 -o /dev/null $address; echo $address $?; done"
  }
}
