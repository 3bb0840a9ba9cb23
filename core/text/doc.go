// Package text makes text that is safe and useful to show to a person. It has three parts, which
// can be read in any order:
//
//   - [Line] and [Decode] clean up text that comes from outside.
//   - [Suggest], [Join] and [Count] help to word a message.
//   - [Masker] hides secrets. Begin with mask.go, which explains the other files of that name.
//
// It is not offered to other programs.
package text
