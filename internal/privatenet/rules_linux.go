package privatenet

import (
	"encoding/binary"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

// This file spells the words of the filter's rules in the instructions of nftables. Each condition
// loads something of the packet into a register, and ends the rule unless that matches.

// A rule is a list of instructions: any number of conditions, and then what to do.
type rule = []expr.Any

const (
	register = 1

	// The destination's offsets in the header of IPv4, and in those of TCP and UDP.
	addressOffset = 16
	portOffset    = 2

	icmpProhibited = 13
)

func accept(conditions ...rule) []rule {
	return []rule{append(slices.Concat(conditions...), &expr.Verdict{Kind: expr.VerdictAccept})}
}

func drop(conditions ...rule) []rule {
	return []rule{append(slices.Concat(conditions...), &expr.Verdict{Kind: expr.VerdictDrop})}
}

// refuse drops a packet, and tells its sender at once.
func refuse(conditions ...rule) []rule {
	matches := slices.Concat(conditions...)
	isTCP := rule{&expr.Meta{Key: expr.MetaKeyL4PROTO, Register: register}, equals([]byte{byte(TCP)})}
	return []rule{
		slices.Concat(matches, isTCP, rule{&expr.Reject{Type: unix.NFT_REJECT_TCP_RST}}),
		slices.Concat(matches, rule{&expr.Reject{Type: unix.NFT_REJECT_ICMP_UNREACH, Code: icmpProhibited}}),
	}
}

// comeFromLoopback translates a connection's source into 127.0.0.1.
func comeFromLoopback() rule {
	return rule{
		&expr.Immediate{Register: register, Data: []byte{127, 0, 0, 1}},
		&expr.NAT{Type: expr.NATTypeSourceNAT, Family: unix.NFPROTO_IPV4, RegAddrMin: register},
	}
}

// equals compares only as many bytes as it is given, so it can match a prefix.
func equals(data []byte) expr.Any {
	return &expr.Cmp{Op: expr.CmpOpEq, Register: register, Data: data}
}

func differsFrom(data []byte) expr.Any {
	return &expr.Cmp{Op: expr.CmpOpNeq, Register: register, Data: data}
}

func number(value uint32) []byte { return binary.NativeEndian.AppendUint32(nil, value) }

func inputLinkIs(namePrefix string) rule {
	return rule{&expr.Meta{Key: expr.MetaKeyIIFNAME, Register: register}, equals([]byte(namePrefix))}
}

func outputLinkIs(namePrefix string) rule {
	return rule{&expr.Meta{Key: expr.MetaKeyOIFNAME, Register: register}, equals([]byte(namePrefix))}
}

func inputClassIs(class Class) rule  { return groupHasClass(expr.MetaKeyIIFGROUP, class) }
func outputClassIs(class Class) rule { return groupHasClass(expr.MetaKeyOIFGROUP, class) }

func groupHasClass(key expr.MetaKey, class Class) rule {
	return rule{
		&expr.Meta{Key: key, Register: register},
		&expr.Bitwise{SourceRegister: register, DestRegister: register, Len: 4, Mask: number(uint32(classMask)), Xor: number(0)},
		equals(number(uint32(classGroup(class)))),
	}
}

// linksAreIn looks up the group of the input link, with that of the output link.
func linksAreIn(peers *nftables.Set) rule {
	return rule{
		&expr.Meta{Register: unix.NFT_REG32_00, Key: expr.MetaKeyIIFGROUP},
		&expr.Meta{Register: unix.NFT_REG32_01, Key: expr.MetaKeyOIFGROUP},
		&expr.Lookup{SourceRegister: unix.NFT_REG32_00, SetName: peers.Name, SetID: peers.ID},
	}
}

func isPartOfAConnection() rule {
	return connectionStateIs(expr.CtStateBitESTABLISHED | expr.CtStateBitRELATED)
}

func isNewConnection() rule { return connectionStateIs(expr.CtStateBitNEW) }

func connectionStateIs(anyOf uint32) rule {
	return rule{
		&expr.Ct{Key: expr.CtKeySTATE, Register: register},
		&expr.Bitwise{SourceRegister: register, DestRegister: register, Len: 4, Mask: number(anyOf), Xor: number(0)},
		differsFrom(number(0)),
	}
}

// sourceIsForged matches if the route back to the source does not lead to the link that it came from.
func sourceIsForged() rule {
	return rule{&expr.Fib{Register: register, FlagSADDR: true, FlagIIF: true, ResultOIF: true}, equals(number(0))}
}

// destinationIsNotRemote matches every address of the host, and broadcasts and multicasts.
func destinationIsNotRemote() rule {
	return rule{&expr.Fib{Register: register, FlagDADDR: true, ResultADDRTYPE: true}, differsFrom(number(unix.RTN_UNICAST))}
}

// destinationIsLinkLocal matches 169.254.0.0/16, where clouds give out their hosts' credentials.
func destinationIsLinkLocal() rule { return destinationBeginsWith(169, 254) }

func destinationIsLoopback() rule { return destinationBeginsWith(127) }

func destinationBeginsWith(bytes ...byte) rule {
	return rule{
		&expr.Payload{DestRegister: register, Base: expr.PayloadBaseNetworkHeader, Offset: addressOffset, Len: uint32(len(bytes))},
		equals(bytes),
	}
}

// destinationIsIn looks up the input link's group, with the destination's address, protocol and port.
func destinationIsIn(open *nftables.Set) rule {
	return rule{
		&expr.Meta{Register: unix.NFT_REG32_00, Key: expr.MetaKeyIIFGROUP},
		&expr.Payload{DestRegister: unix.NFT_REG32_01, Base: expr.PayloadBaseNetworkHeader, Offset: addressOffset, Len: 4},
		&expr.Meta{Register: unix.NFT_REG32_02, Key: expr.MetaKeyL4PROTO},
		&expr.Payload{DestRegister: unix.NFT_REG32_03, Base: expr.PayloadBaseTransportHeader, Offset: portOffset, Len: 2},
		&expr.Lookup{SourceRegister: unix.NFT_REG32_00, SetName: open.Name, SetID: open.ID},
	}
}
