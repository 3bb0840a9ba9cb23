// Croft keeps a declared set of machines and containers in existence.
package main

import "github.com/croftworks/croft/cmd"

func main() {
	cmd.Main()
}
