//go:build !race

package simulation_test

// defaultSeeds is how many seeds run unless a flag says otherwise.
const defaultSeeds = 200
