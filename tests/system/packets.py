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


def ipv6(protocol, payload, *, length=None, ttl=64, extensions=()):
    """`extensions` has a type and a size in bytes for each header."""
    for kind, size in reversed(extensions):
        stated = size // 4 - 2 if kind == 51 else size // 8 - 1
        payload = bytes([protocol, stated]).ljust(size, b"\0") + payload
        protocol = kind
    length = len(payload) if length is None else length - 40
    return struct.pack("!IHBB", 6 << 28, length, protocol, ttl) + bytes(32) + payload


def tcp(source, destination, flags):
    return struct.pack("!HHIIBBHI", source, destination, 1, 1, 0x50, flags, 512, 0)


def udp(source, destination, payload=b""):
    return struct.pack("!HHHH", source, destination, 8 + len(payload), 0) + payload


def request(payload, tags=(), options=b""):
    return ethernet(0x4D49, ipv4(17, udp(40000, 5005, payload), options=options), tags)


def reply(payload, tags=()):
    packet = ipv4(17, udp(5005, 40000, payload), addresses=SERVER_IP + CLIENT_IP)
    return ethernet(0x4D4F, packet, tags, CLIENT_MAC + SERVER_MAC)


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
