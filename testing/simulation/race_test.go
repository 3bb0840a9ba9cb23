//go:build race

package simulation_test

// The race detector makes a seed more than ten times as slow.
const defaultSeeds = 25
