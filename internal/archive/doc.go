// Package archive packs a directory into a tar file that is compressed with gzip, and unpacks such
// a file. Neither lets a path or a link lead out of the directory, and both limit an archive's
// size.
//
// Begin with [Pack] and [Unpack]. [PackModule] is Pack with the rules for a Terraform module, which
// include its .terraformignore.
package archive
