package gateway

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/juju/errors"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
	"gvisor.dev/gvisor/pkg/tcpip/header"

	"github.com/croftworks/croft/internal/privatenet"
)

// maxFrameSize is more than any packet of IPv4 needs, with its Ethernet header.
const maxFrameSize = header.EthernetMinimumSize + 1<<16

// A link carries Ethernet frames between a gateway and its machine. Only one goroutine reads. Any
// number may write.
type link interface {
	// readFrame fills a buffer of maxFrameSize, and returns the frame's size. Its error is io.EOF once
	// the machine has ended.
	readFrame(buffer []byte) (int, error)

	writeFrame(frame []byte) error
}

// A streamLink is the socket of a QEMU. The length of each frame stands before it.
type streamLink struct {
	conn   net.Conn
	reader *bufio.Reader
}

func newStreamLink(descriptor uintptr) (*streamLink, error) {
	file := os.NewFile(descriptor, "link")
	defer func() { _ = file.Close() }()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, errors.Trace(err)
	}
	return &streamLink{conn: conn, reader: bufio.NewReaderSize(conn, maxFrameSize)}, nil
}

func (l *streamLink) readFrame(buffer []byte) (int, error) {
	var size uint32
	if err := binary.Read(l.reader, binary.BigEndian, &size); err != nil {
		return 0, io.EOF // A QEMU that is killed resets the socket.
	}
	if size > maxFrameSize {
		_, err := l.reader.Discard(int(size))
		return 0, err
	}
	return io.ReadFull(l.reader, buffer[:size])
}

func (l *streamLink) writeFrame(frame []byte) error {
	// Both parts go in one write, which no other write can come between.
	parts := net.Buffers{binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame}
	_, err := parts.WriteTo(l.conn)
	return err
}

// errNoLink says that the kernel lacks the parts of a packetLink.
const errNoLink = errors.ConstError("no link can be made")

// outerName is the name of the end of a packetLink on which the gateway listens.
const outerName = "gateway0"

// A packetLink is a veth pair in the machine's namespace. The machine uses one end, and a packet socket
// is on the other. Unlike a tap device, that needs no access to /dev/net/tun.
type packetLink struct{ socket *os.File }

func newPacketLink(namespace netns.NsHandle, config privatenet.Config) (packetLink, error) {
	var link packetLink
	err := privatenet.InNamespace(namespace, func() error {
		descriptor, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return fmt.Errorf("%w (%v)", errNoLink, err)
		}
		link.socket = os.NewFile(uintptr(descriptor), "link")

		if ofEarlierGateway, err := netlink.LinkByName(outerName); err == nil {
			return listenOn(descriptor, ofEarlierGateway)
		}
		outer, err := addVethPair()
		if err != nil {
			return err
		}
		if err := listenOn(descriptor, outer); err != nil {
			return err
		}
		return privatenet.ConfigureInnerEnd(config.OnlyAddress(), config)
	})
	return link, err
}

// addVethPair returns the outer end, which is up. That end does not have the gateway's hardware address,
// so the namespace's own kernel takes the machine's frames for somebody else's, and leaves them alone.
func addVethPair() (netlink.Link, error) {
	inner := netlink.NewVeth(netlink.NewLinkAttrs())
	inner.Name = privatenet.InnerName
	inner.PeerName = outerName
	inner.HardwareAddr = net.HardwareAddr(machineMAC)
	inner.MTU = privatenet.GatewayMTU
	// The kernel must cut a batch of datagrams apart before the socket sees it.
	inner.GSOMaxSegs = 1
	if err := netlink.LinkAdd(inner); err != nil {
		return nil, fmt.Errorf("%w (%v)", errNoLink, err)
	}

	outer, err := netlink.LinkByName(outerName)
	if err != nil {
		return nil, err
	}
	if err := privatenet.DisableIPv6(outerName); err != nil {
		return nil, err
	}
	return outer, netlink.LinkSetUp(outer)
}

func listenOn(socket int, outer netlink.Link) error {
	// The kernel cuts this down to what it allows. A frame that finds no room is lost.
	const queueBytes = 8 << 20
	if err := unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_RCVBUF, queueBytes); err != nil {
		return err
	}
	everyProtocol := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
	return unix.Bind(socket, &unix.SockaddrLinklayer{Protocol: everyProtocol, Ifindex: outer.Attrs().Index})
}

func (l packetLink) readFrame(buffer []byte) (int, error) {
	size, err := l.socket.Read(buffer)
	if errors.Is(err, unix.ENETDOWN) {
		return 0, nil // The machine has taken the link down, and may bring it up again.
	}
	return size, err
}

func (l packetLink) writeFrame(frame []byte) error {
	_, err := l.socket.Write(frame)
	return err
}
