// Package inventory is what a controller has on record: clouds, models, pools and machines,
// with the rules that need only one record. It is not offered to other programs.
package inventory
