//go:build race

package simulation_test

// defaultSeeds is how many seeds run unless a flag says otherwise. The race detector makes a seed
// several times as slow.
const defaultSeeds = 10
