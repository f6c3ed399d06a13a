"""Builds packets, and reads and writes pcap."""

import struct

CLIENT_MAC, SERVER_MAC = bytes.fromhex("0200000000aa"), bytes.fromhex("0200000000bb")
CLIENT_IP, SERVER_IP = bytes([192, 0, 2, 1]), bytes([192, 0, 2, 2])
PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, 1)


def ethernet(ether_type, payload, tags=(), addresses=SERVER_MAC + CLIENT_MAC):
    vlans = b"".join(struct.pack("!HH", tag, 7) for tag in tags)
    return addresses + vlans + struct.pack("!H", ether_type) + payload


def ipv4(protocol, payload, *, length=None, ttl=64, options=b"", fragment=0, addresses=None):
    size = 20 + len(options)
    length = size + len(payload) if length is None else length
    header = struct.pack("!BBHHHBB", 0x40 | size // 4, 0, length, 1, fragment, ttl, protocol)
    rest = (addresses or CLIENT_IP + SERVER_IP) + options
    total = sum(struct.unpack(f"!{size // 2 - 1}H", header + rest))
    return header + struct.pack("!H", -total % 0xFFFF) + rest + payload


def ipv6(protocol, payload, *, length=None, ttl=64, extensions=(), addresses=bytes(32)):
    """`extensions` has a type and a size in bytes for each header."""
    for kind, size in reversed(extensions):
        stated = size // 4 - 2 if kind == 51 else size // 8 - 1
        payload = bytes([protocol, stated]).ljust(size, b"\0") + payload
        protocol = kind
    length = len(payload) if length is None else length - 40
    return struct.pack("!IHBB", 6 << 28, length, protocol, ttl) + addresses + payload


def tcp(source, destination, flags):
    return struct.pack("!HHIIBBHI", source, destination, 1, 1, 0x50, flags, 512, 0)


def udp(source, destination, payload=b""):
    return struct.pack("!HHHH", source, destination, 8 + len(payload), 0) + payload


def request(payload, tags=(), options=b""):
    return ethernet(0x4D49, ipv4(17, udp(40000, 5005, payload), options=options), tags)


def reply(payload, tags=()):
    packet = ipv4(17, udp(5005, 40000, payload), addresses=SERVER_IP + CLIENT_IP)
    return ethernet(0x4D4F, packet, tags, CLIENT_MAC + SERVER_MAC)


def bad_requests(payload):
    """Frames that are nearly a request for `payload`, and must not be answered."""
    whole, datagram = request(payload), udp(9, 5005, payload)
    return [
        *(whole[:size] for size in range(14, len(whole))),
        request(payload[:-1]) + bytes(20),
        request(payload, tags=(0x8100,) * 5),
        reply(payload),
        ethernet(0x0800, ipv4(17, datagram)),
        ethernet(0x4D49, ipv4(6, datagram)),
        ethernet(0x4D49, ipv4(17, udp(5005, 9, payload))),
        *(ethernet(0x4D49, ipv4(17, datagram, fragment=bits)) for bits in (1, 0x2000)),
    ]


def pcap_records(packets):
    return b"".join(struct.pack("<IIII", 0, 0, len(p), len(p)) + p for p in packets)


def read_pcap(data):
    """The whole packets of a little-endian pcap file."""
    packets, at = [], len(PCAP_HEADER)
    while at + 16 <= len(data):
        end = at + 16 + struct.unpack_from("<I", data, at + 8)[0]
        if end <= len(data):
            packets.append(data[at + 16 : end])
        at = end
    return packets


def pcapng(packets, order="<", block_type=6, snap_length=0):
    """A section of (link type, bytes) pairs. An interface is described just before its first."""

    def block(kind, layout, *values, data=b""):
        body = struct.pack(order + layout, *values) + data + bytes(-len(data) % 4)
        size = struct.pack(order + "I", len(body) + 12)
        return struct.pack(order + "I", kind) + size + body + size

    blocks, links = [block(0x0A0D0D0A, "IHHq", 0x1A2B3C4D, 1, 0, -1)], []
    for link, packet in packets:
        if link not in links:
            blocks.append(block(1, "HHI", link, 0, snap_length or 100_000 + link))
            links.append(link)
        data = packet[: snap_length or None]
        head = {2: "H10xII", 3: "I", 6: "I8xII"}[block_type]
        values = [] if block_type == 3 else [links.index(link), len(data)]
        blocks.append(block(block_type, head, *values, len(packet), data=data))
    return b"".join(blocks)


NOT_IP = [
    ethernet(0x0806, bytes(28)),
    ethernet(38, b"\x42\x42\3" + bytes(35)),  # 802.3, with a length for a type.
    ethernet(48, b"\xaa\xaa\3\0\0\x0c\x08\0" + ipv4(6, tcp(1, 2, 0))),  # Cisco's own protocol.
]


def busy_frames():
    """They set bits that other frames leave 0, so that a field read from the wrong place shows."""
    segment = bytes.fromhex("d431 01bb 9abcdef1 2468ace0 5138 fa17 c3d5 0b07")
    datagram = bytes.fromhex("d431 d433 000c e5a9") + b"data"
    v4 = bytes.fromhex("45a7 0028 8e21 8000 3d06 77aa") + CLIENT_IP + SERVER_IP
    v6 = bytes.fromhex("6a7c9e35 000c 11 3d") + bytes(range(200, 232))
    macs = bytes.fromhex("a3b4c5d6e7f8 9c8b7a695847")
    return [
        ethernet(0x0800, v4 + segment, addresses=macs),
        ethernet(0x86DD, v6 + datagram, addresses=macs + bytes.fromhex("8100 b9c5")),
    ]


def varied_frames():
    """Ethernet frames on which the host, the switch and tshark all agree."""
    segment, datagram = tcp(1234, 80, 0xD2), udp(40000, 40001, b"data")
    v4, v6 = ipv4(6, segment, fragment=0x4000), ipv6(17, datagram, ttl=3)
    label, bottom = struct.pack("!I", 100 << 12), struct.pack("!I", 200 << 12 | 0x100)
    chain = [(0, 8), (60, 264), (43, 24), (44, 8), (51, 24), (60, 8)]
    macs = b"\2" * 12  # tshark takes a control word for an address if zeros follow it.
    return [
        *(ethernet(0x0800, ipv4(6, tcp(1, 2, 1 << bit))) for bit in range(8)),
        ethernet(0x0800, v4[:1] + b"\xb9" + v4[2:] + b"trailer"),
        ethernet(0x86DD, b"\x6b\x9f" + v6[2:] + b"trailer"),
        ethernet(0x0800, v4, (0x88A8,)),
        ethernet(0x86DD, v6, (0x88A8, 0x9100, 0x8100)),
        ethernet(0x8847, label + label + bottom + v4, (0x8100,)),
        ethernet(0x8848, bottom + v6),
        ethernet(0x8847, bottom + bytes(4) + ethernet(0x0800, v4, (0x88A8, 0x8100), macs)),
        ethernet(8 + len(v4), b"\xaa\xaa\3\0\0\0\x08\0" + v4, (0x8100,)),
        NOT_IP[2],
        ethernet(0x8864, struct.pack("!4H", 0x1100, 1, 2 + len(v4), 0x21) + v4),
        ethernet(0x8864, struct.pack("!4H", 0x1100, 1, 2 + len(v6), 0x57) + v6),
        ethernet(0x894F, struct.pack("!HBBI16x", 0xFC6, 1, 1, 255) + v4),
        ethernet(0x894F, struct.pack("!HBBI", 0xFC2, 2, 2, 255) + v6),
        ethernet(0x894F, struct.pack("!HBBI", 0xFC2, 2, 3, 255) + ethernet(0x86DD, v6)),
        ethernet(0x0800, ipv4(17, datagram, options=b"\1" * 40)),
        ethernet(0x0800, ipv4(17, datagram, fragment=0x2000)),
        ethernet(0x0800, ipv4(17, datagram, fragment=0x2001)),
        ethernet(0x86DD, ipv6(6, segment, extensions=chain)),
        ethernet(0x86DD, ipv6(44, struct.pack("!BxHI", 17, 8, 1) + datagram)),
        ethernet(0x0800, ipv4(1, b"\3\3" + bytes(6) + v4)),  # An ICMP error.
        ethernet(0x86DD, ipv6(58, b"\1\4" + bytes(6) + v6)),
        ethernet(0x0800, ipv4(41, v6)),  # Tunnels.
        ethernet(0x86DD, ipv6(4, v4)),
        ethernet(0x0800, ipv4(47, b"\0\0\x08\0" + v4)),
        ethernet(0x0800, ipv4(17, udp(1, 4789, b"\x08" + bytes(7) + ethernet(0x0800, v4)))),
        *NOT_IP[:2],
        # Segmentation offload.
        ethernet(0x0800, ipv4(6, segment + bytes(2000), length=0), (0x8100,)),
        ethernet(0x8847, bottom + ipv4(17, datagram, length=0, options=b"\1" * 4)),
        ethernet(0x0800, ipv4(51, struct.pack("!BB26x", 6, 5) + segment)),  # Authentication.
        ethernet(0x86DD, ipv6(17, datagram, extensions=[(51, 20)])),
        ethernet(0x0800, ipv4(6, b"") + b"a trailer that is long enough"),
        ethernet(0x86DD, ipv6(17, b"", extensions=[(60, 8)]) + b"a trailer"),
        ethernet(0x86DD, ipv6(59, b"") + bytes(6)),
        *busy_frames(),
    ]


def odd_frames():
    """Frames on which the host and the switch agree, and from which tshark reads less or more."""
    segment = tcp(1234, 80, 0xD2)
    return [
        ethernet(0x86DD, ipv6(6, segment + bytes(2000), length=40)),  # Segmentation offload.
        ethernet(0x0800, ipv6(6, segment)),
        ethernet(0x86DD, ipv4(6, segment + bytes(20))),
        *(ethernet(0x0800, ipv4(6, segment, length=n)) for n in (19, 23, 24, 35, 36)),
        *(ethernet(0x0800, ipv4(17, segment, length=n, options=bytes(8))) for n in (27, 35, 36)),
        *(
            ethernet(0x86DD, ipv6(6, segment, length=n, extensions=[(0, 8)]))
            for n in (47, 48, 63, 64)
        ),
    ]
