//go:build race

package simulation_test

// The race detector makes a seed several times as slow.
const defaultSeeds = 10
