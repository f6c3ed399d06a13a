"""The packet fields of a capture, according to tshark."""

import ipaddress
import itertools
import subprocess

from packets import PCAP_HEADER
from support import innet

FLAG_BITS = {"fin": 0, "syn": 1, "reset": 2, "push": 3, "ack": 4, "urg": 5, "ece": 6, "cwr": 7}

# tshark's fields that can hold each of ours, where that is not just the one of the same name.
OTHER_NAMES = {
    "ip.version": ["ip.version", "ipv6.version"],
    "ip.ttl": ["ip.ttl", "ipv6.hlim"],
    "ip.len": ["ip.len", "ipv6.plen"],
    "ip.proto": ["ip.proto", "ipv6.nxt"],
    "ip.dst": ["ip.cur_rt", "ip.dst"],  # With a source route, tshark's ip.dst is its end.
    "l4.srcport": ["tcp.srcport", "udp.srcport"],
    "l4.dstport": ["tcp.dstport", "udp.dstport"],
}
WORDS = {f"ipv6.{end}.{word}": [f"ipv6.{end}"] for end in ("src", "dst") for word in range(4)}


def tshark_names(field):
    if field.startswith("ip.dsfield"):
        return [field, field.replace("ip.dsfield", "ipv6.tclass")]
    return (OTHER_NAMES | WORDS).get(field, [field])


def own_fields():
    """Every field that the command knows, so that the tests take up a new one by themselves."""
    header = innet("features", "-", input=PCAP_HEADER.decode("latin-1"), encoding="latin-1").stdout
    return header.strip().split(",")


FIELDS = {field: tshark_names(field) for field in own_fields()}
NEXT_HEADER = {"ah": "ah.next_header"} | {
    f"ipv6.{name}": f"ipv6.{name}.nxt" for name in ("hopopts", "dstopts", "routing", "fraghdr")
}


def number(cell):
    if "." in cell or ":" in cell:
        return int(ipaddress.ip_address(cell))
    return int({"True": "1", "False": "0"}.get(cell, cell), 0)


def outermost(cells):
    """A packet's fields, without the headers that errors quote and that tunnels carry."""
    layers = cells.pop("frame.protocols").split(":")
    found = {name: [number(one) for one in cell.split(",") if one] for name, cell in cells.items()}
    link = list(itertools.takewhile(lambda layer: layer not in ("ip", "ipv6"), layers))
    network, *inner = layers[len(link) :] or [""]
    if network == "ipv6" and found["ipv6.plen"]:
        found["ipv6.plen"][0] += 40
        while inner and inner[0] in NEXT_HEADER:
            found["ipv6.nxt"] = [found[NEXT_HEADER[inner.pop(0)]].pop(0)]
    if network == "ip" and inner[:1] == ["ah"]:
        inner.pop(0)
    found["tcp.flags"] = [flags & 0xFF for flags in found["tcp.flags"]]
    own = {"frame", *link, network, *{"tcp", "udp"}.intersection(inner[:1])}
    row = {
        field: next((found[s][0] for s in sources if s.split(".")[0] in own and found[s]), 0)
        for field, sources in FIELDS.items()
    }
    return row | {word: row[word] >> 32 * (3 - int(word[-1])) & 0xFFFFFFFF for word in WORDS}


def tshark_rows(capture):
    """A dictionary of every field, for each packet."""
    names = sorted({"frame.protocols", *NEXT_HEADER.values(), *itertools.chain(*FIELDS.values())})
    options = ["-o", "ip.defragment:FALSE", "-o", "ipv6.defragment:FALSE"]
    command = ["tshark", "-nr", capture, "-T", "fields", *options, *(f"-e{name}" for name in names)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [outermost(dict(zip(names, line.split("\t"), strict=True))) for line in lines]
