package privatenet

import (
	"context"
	"encoding/binary"
	"os/exec"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
)

// The filter is the table "ip croft", which "nft list table ip croft" shows.

// A chain is a base chain of the filter, with its rules in order.
type chain struct {
	nftables.Chain
	rules []rule
}

func filterChains(open, peers *nftables.Set) []chain {
	fromPrivate := inputLinkIs(linkPrefix)
	toPrivate := outputLinkIs(linkPrefix)

	// This comes before any translation, so that a port which Docker publishes counts as the host's.
	leaving := chain{
		Chain: filterAt("leaving", nftables.ChainHookPrerouting, nftables.ChainPriorityMangle),
		rules: slices.Concat(
			drop(fromPrivate, sourceIsForged()),
			accept(fromPrivate, isPartOfAConnection()),
			accept(fromPrivate, destinationIsIn(open)),
			refuse(fromPrivate, destinationIsLoopback()),
			accept(fromPrivate, inputClassIs(WithHost)),
			refuse(fromPrivate, destinationIsNotRemote()),
			refuse(fromPrivate, destinationIsLinkLocal()),
		),
	}
	// The host may have translated a remote address into one of its own.
	toHost := chain{
		Chain: filterAt("to-host", nftables.ChainHookInput, nftables.ChainPriorityFilter),
		rules: slices.Concat(
			accept(fromPrivate, isPartOfAConnection()),
			accept(fromPrivate, destinationIsIn(open)),
			accept(fromPrivate, inputClassIs(WithHost)),
			refuse(fromPrivate),
		),
	}
	forwarded := chain{
		Chain: filterAt("forwarded", nftables.ChainHookForward, nftables.ChainPriorityFilter),
		rules: slices.Concat(
			accept(isPartOfAConnection()),
			accept(fromPrivate, destinationIsIn(open)),
			accept(linksAreIn(peers)),
			accept(inputClassIs(WithHost), outputClassIs(WithHost)),
			betweenClasses(onBridge, WithHost),
			betweenClasses(onBridge, WithPeers),
			refuse(toPrivate),
			refuse(fromPrivate, outputLinkIs(anyCroftLink)),
		),
	}
	fromHost := chain{
		Chain: filterAt("from-host", nftables.ChainHookOutput, nftables.ChainPriorityFilter),
		rules: refuse(toPrivate, outputClassIs(Alone), isNewConnection()),
	}
	translated := chain{
		Chain: nftables.Chain{
			Name:     "translated",
			Type:     nftables.ChainTypeNAT,
			Hooknum:  nftables.ChainHookPostrouting,
			Priority: nftables.ChainPriorityNATSource,
		},
		// Peers see each other's own addresses.
		rules: append(accept(outputLinkIs(anyCroftLink)), append(fromPrivate, &expr.Masq{})),
	}
	// A service on loopback, such as a resolver, often answers only those who come from there.
	toLoopback := chain{
		Chain: nftables.Chain{
			Name:     "to-loopback",
			Type:     nftables.ChainTypeNAT,
			Hooknum:  nftables.ChainHookInput,
			Priority: nftables.ChainPriorityNATSource,
		},
		rules: []rule{slices.Concat(fromPrivate, destinationIsLoopback(), comeFromLoopback())},
	}
	return []chain{leaving, toHost, forwarded, fromHost, translated, toLoopback}
}

// betweenClasses accepts in both directions.
func betweenClasses(a, b Class) []rule {
	return slices.Concat(accept(inputClassIs(a), outputClassIs(b)), accept(inputClassIs(b), outputClassIs(a)))
}

func filterAt(name string, hook *nftables.ChainHook, priority *nftables.ChainPriority) nftables.Chain {
	return nftables.Chain{Name: name, Type: nftables.ChainTypeFilter, Hooknum: hook, Priority: priority}
}

func filterTable() *nftables.Table {
	return &nftables.Table{Family: nftables.TableFamilyIPv4, Name: "croft"}
}

func ipv6Table() *nftables.Table {
	return &nftables.Table{Family: nftables.TableFamilyIPv6, Name: "croft"}
}

func filterExists(conn *nftables.Conn) bool {
	// This also fails on a kernel without nftables, which can have no filter.
	_, err := conn.ListTableOfFamily(filterTable().Name, filterTable().Family)
	return err == nil
}

// replaceChain queues the making of a chain or, if it exists, the replacement of its rules.
func replaceChain(conn *nftables.Conn, table *nftables.Table, c chain) {
	c.Table = table
	added := conn.AddChain(&c.Chain)
	conn.FlushChain(added)
	for _, expressions := range c.rules {
		conn.AddRule(&nftables.Rule{Table: table, Chain: added, Exprs: expressions})
	}
}

// dropIPv6 backs up the links' own setting, which a reload of the host's sysctl files can undo. It
// ignores the error of a kernel without IPv6.
func dropIPv6(conn *nftables.Conn) {
	replaceChain(conn, conn.AddTable(ipv6Table()), chain{
		Chain: filterAt("leaving", nftables.ChainHookPrerouting, nftables.ChainPriorityMangle),
		rules: drop(inputLinkIs(linkPrefix)),
	})
	_ = conn.Flush()
}

// installFilter makes the filter or replaces its rules, in one transaction. It adds the networks' open
// endpoints to those that are open already. What stands beside the filter takes longer to check, so
// that is done only for a new filter, or if thorough is set.
func installFilter(ctx context.Context, networks []Routed, thorough bool) error {
	conn, err := nftables.New(nftables.AsLasting())
	if err != nil {
		return err
	}
	defer func() { _ = conn.CloseLasting() }()
	table := filterTable()
	isNew := !filterExists(conn)

	conn.AddTable(table)
	// An id only tells sets apart within this transaction. Without one, the library takes the next from a
	// counter that is not safe for concurrent use.
	const openID, peersID = 1, 2
	open := &nftables.Set{Table: table, ID: openID, Name: "open", KeyType: nftables.MustConcatSetType(
		nftables.TypeDevGroup, nftables.TypeIPAddr, nftables.TypeInetProto, nftables.TypeInetService)}
	if err := conn.AddSet(open, openElements(networks)); err != nil {
		return err
	}
	peers := peersSet()
	peers.ID = peersID
	if err := conn.AddSet(peers, nil); err != nil {
		return err
	}
	for _, c := range filterChains(open, peers) {
		replaceChain(conn, table, c)
	}
	if err := conn.Flush(); err != nil {
		return err
	}

	if isNew || thorough {
		dropIPv6(conn)
		passHostFirewall(ctx)
	}
	return nil
}

// openElements returns a key for each endpoint of each group, as destinationIsIn looks it up. Each
// of its four parts is padded to four bytes.
func openElements(networks []Routed) []nftables.SetElement {
	var elements []nftables.SetElement
	added := map[[16]byte]bool{}
	for _, network := range networks {
		for _, endpoint := range network.Open {
			var key [16]byte
			binary.NativeEndian.PutUint32(key[0:], uint32(network.group()))
			copy(key[4:], endpoint.Address.Addr().AsSlice())
			key[8] = byte(endpoint.Protocol)
			binary.BigEndian.PutUint16(key[12:], endpoint.Address.Port())
			if !added[key] {
				added[key] = true
				elements = append(elements, nftables.SetElement{Key: key[:]})
			}
		}
	}
	return elements
}

// peersSet has the pairs of groups that may reach each other.
func peersSet() *nftables.Set {
	keyType := nftables.MustConcatSetType(nftables.TypeDevGroup, nftables.TypeDevGroup)
	return &nftables.Set{Table: filterTable(), Name: "peers", KeyType: keyType}
}

// connectPeers lets each of the host's links reach all those that have the same peers.
func connectPeers() error {
	links, err := listLinks()
	if err != nil {
		return err
	}
	groupsByPeers := map[string][]uint32{}
	for _, link := range links {
		_, peers := parseAlias(link.Attrs().Alias)
		if peers != "" && !slices.Contains(groupsByPeers[peers], link.Attrs().Group) {
			groupsByPeers[peers] = append(groupsByPeers[peers], link.Attrs().Group)
		}
	}

	var pairs []nftables.SetElement
	for _, groups := range groupsByPeers {
		for _, from := range groups {
			for _, to := range groups {
				pairs = append(pairs, nftables.SetElement{Key: slices.Concat(number(from), number(to))})
			}
		}
	}
	conn, err := nftables.New()
	if err != nil {
		return err
	}
	if err := conn.SetAddElements(peersSet(), pairs); err != nil {
		return err
	}
	return conn.Flush()
}

func removeFilter(ctx context.Context) error {
	conn, err := nftables.New()
	if err != nil {
		return err
	}
	for _, hostRule := range hostFirewallRules {
		// Two starts at the same moment may both have added the rule, so it is deleted until none is left.
		for deleted := true; deleted; {
			deleted = iptables(ctx, "--delete", hostRule) == nil
		}
	}
	conn.DelTable(ipv6Table())
	_ = conn.Flush() // That table may not exist.

	if !filterExists(conn) {
		return nil
	}
	conn.DelTable(filterTable())
	return conn.Flush()
}

// hostFirewallRules accept, in iptables, what the filter has let through. Docker and ufw set policies
// there that would drop it. The rules go last, so any rule of the host's own still holds.
var hostFirewallRules = [][]string{
	{"INPUT", "--in-interface", linkPrefix + "+"},
	{"FORWARD", "--in-interface", linkPrefix + "+"},
	{"FORWARD", "--out-interface", linkPrefix + "+"},
}

// passHostFirewall ignores errors. A host without a working iptables has no policy there either.
func passHostFirewall(ctx context.Context) {
	for _, hostRule := range hostFirewallRules {
		if iptables(ctx, "--check", hostRule) != nil {
			_ = iptables(ctx, "--append", hostRule)
		}
	}
}

func iptables(ctx context.Context, verb string, hostRule []string) error {
	args := slices.Concat([]string{"--wait", verb}, hostRule, []string{"--jump", "ACCEPT"})
	return exec.CommandContext(ctx, "iptables", args...).Run()
}
