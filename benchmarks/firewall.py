"""Times rules in XDP beside nftables and the kernel's LPM trie, in a network namespace of its own.

It prints the tables of docs/reference/xdp-rules.md, which has the method.
"""

import random
import shutil
import struct
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from ipaddress import IPv4Network, collapse_addresses
from pathlib import Path
from typing import NamedTuple

import cases
import xdp
import xdp_kernel
from firewall_wire import Sender, attached, make_wire, nftables_counts, set_nftables
from xdp import FRAME_BYTES, FRAMES
from xdp_kernel import DROP, FIRST_RULE, Program

SETS = [f"{kind}1_{size}" for size in ("1k", "10k") for kind in ("acl", "fw", "ipc")]
PACKETS = 1 << 14  # For a set of ClassBench's, on which nftables is slow.
PREFIXES = 100_000
LENGTHS = {16: 1, 17: 1, 18: 1, 19: 2, 20: 3, 21: 3, 22: 8, 23: 6, 24: 45, 32: 30}  # In percent.

ENTRY = '__attribute__((section("xdp")))'
LPM_TRIE = f"""
struct key {{ unsigned length, address; }};
struct {{
    int (*type)[11], (*max_entries)[{PREFIXES}], (*map_flags)[1];  // LPM_TRIE, NO_PREALLOC.
    struct key *key;
    unsigned *value;
}} trie __attribute__((section(".maps"), used));

INLINE int handle_by_trie(struct xdp_md *context) {{
    const u8 *data = (u8 *)(long)context->data;
    if (data + 34 > (u8 *)(long)context->data_end || be16(data + 12) != IPV4) return XDP_PASS;
    const struct key key = {{32, *(const u32 *)(data + 26)}};
    return bpf_map_lookup_elem(&trie, &key) ? XDP_DROP : XDP_PASS;
}}

{ENTRY} int by_trie(struct xdp_md *context) {{ return handle_by_trie(context); }}
"""


def frame_of(source: int, destination: int, sport: int, dport: int, protocol: int) -> bytes:
    ip = struct.pack("!BxH4xBB2xII", 0x45, FRAME_BYTES - 14, 64, protocol, source, destination)
    ports = struct.pack("!HH", sport, dport) if protocol in (6, 17) else b""
    return (bytes(12) + b"\x08\0" + ip + ports).ljust(FRAME_BYTES, b"\0")


def compiled(rules: str, folder: Path) -> Path:
    folder.mkdir()
    (folder / "rules").write_text(rules)
    cases.innet("compile", folder / "rules", "--target", "xdp", "-o", folder)
    return folder / "main.c"


def in_harness(stack: ExitStack, source: Path, **actions: str) -> dict[str, Program]:
    """For `xdp.measure`: the harness alone, and with each function."""
    work = {name: f"{function}(context), XDP_PASS" for name, function in actions.items()}
    work["harness"] = "XDP_PASS"
    return {name: stack.enter_context(xdp.load(source, name, own)) for name, own in work.items()}


def classbench_lines(name: str) -> list[str]:
    return (cases.SHARED / "rules" / "classbench" / name).read_text().splitlines()


def read_classbench(lines: list[str], seed: int) -> tuple[str, list[str], list[bytes]]:
    """The five-tuples as innet and as nftables take them, and packets from within random ones."""
    rows, rules, boxes = [line.split()[:9] for line in lines], [], []
    for source, destination, low, _, high, first, _, last, protocol in rows:
        networks = [IPv4Network(text.lstrip("@"), strict=False) for text in (source, destination)]
        value, mask = (int(part, 0) for part in protocol.split("/"))
        box = [(int(network[0]), int(network[-1])) for network in networks]
        box += [(int(low), int(high)), (int(first), int(last))]
        boxes.append([*box, (value, value) if mask else (6, 6)])
        tests = [f"ip {e}addr {n}" for e, n in zip("sd", networks, strict=True) if n.prefixlen]
        tests += [f"ip protocol {value}"] if mask else []
        for end, (a, b) in zip("sd", box[2:], strict=True):
            tests += [f"th {end}port {a}" + f"-{b}" * (a != b)] if b - a < 65_535 else []
        rules.append(" ".join([*tests, "drop"]))
    chance = random.Random(seed)
    chosen = chance.choices(boxes, k=PACKETS)
    frames = [frame_of(*(chance.randint(*ends) for ends in box)) for box in chosen]
    return "".join(" ".join(row) + "\n" for row in rows), rules, frames


class Times(NamedTuple):
    """Nanoseconds a packet: innet's program alone, and then through veth."""

    ours: float
    empty: float
    with_ours: float
    with_theirs: float


def time_classbench(lines: list[str], seed: int, folder: Path, stack: ExitStack) -> Times:
    text, rules, frames = read_classbench(lines, seed)
    source, sender = compiled(text, folder), Sender(frames)
    programs = in_harness(stack, source, innet="handle")
    ours = xdp.measure(programs, b"".join(frames) * (FRAMES // PACKETS))["innet"]

    path = xdp_kernel.build(source)
    innet = stack.enter_context(Program(path))
    set_nftables([])
    empty = sender.nanoseconds()
    with attached(innet):
        sender.send()
        pairs = zip(xdp_kernel.counted_rules(path), innet.counts()[FIRST_RULE:], strict=True)
        drops = Counter({rule[0]: count for rule, count in pairs})
        with_ours = sender.nanoseconds()
    if Counter(dict(enumerate(nftables_counts(sender, rules)))) != drops:
        sys.exit(f"{folder.name}: nftables and innet count differently")
    set_nftables(rules)
    return Times(ours, empty, with_ours, sender.nanoseconds(3))


def report_classbench(name: str, folder: Path, stack: ExitStack) -> None:
    lines = classbench_lines(name)
    ours, empty, with_ours, with_theirs = time_classbench(lines, 1, folder, stack)
    theirs = with_theirs - empty
    deciding = f"{ours:.0f} | {theirs:,.0f} | {theirs / ours:,.0f}"
    whole = f"{empty:,.0f} | {with_ours:,.0f} | {with_theirs:,.0f} | {with_theirs / with_ours:.1f}"
    print(f"| `{name}` | {len(lines):,} | {deciding} | {whole} |", flush=True)


def nftables_sets(networks: list[IPv4Network]) -> dict[str, tuple[list[str], str]]:
    """The rules and the sets for each of two ways to hold prefixes."""

    def declared(name: str, flags: str, members: list[str]) -> str:
        head = f"type ipv4_addr; flags {flags}; size {2 * len(members) + 2}"
        return f"set {name} {{ {head}; elements = {{ {', '.join(members)} }}; }}\n"

    merged = declared("merged", "constant, interval", [*map(str, collapse_addresses(networks))])
    rules, hashed = [], ""
    for length in sorted(LENGTHS, key=lambda own: -LENGTHS[own]):
        members = [str(network[0]) for network in networks if network.prefixlen == length]
        hashed += declared(f"of{length}", "constant", members)
        rules.append(f"ip saddr & {IPv4Network((0, length)).netmask} @of{length} drop")
    return {
        "nftables, an interval set": (["ip saddr @merged drop"], merged),
        "nftables, a hash set for each length": (rules, hashed),
    }


def random_prefixes() -> tuple[list[IPv4Network], list[bytes]]:
    """Half of the packets come from within a prefix, and half from anywhere."""
    chance = random.Random(1)
    distinct: dict[IPv4Network, None] = {}
    while len(distinct) < PREFIXES:
        (length,) = chance.choices([*LENGTHS], [*LENGTHS.values()])
        distinct[IPv4Network((chance.randrange(1 << 24, 224 << 24), length), strict=False)] = None
    networks = [*distinct]
    sources = [
        chance.randint(int(n[0]), int(n[-1])) for n in chance.choices(networks, k=FRAMES // 2)
    ]
    sources += [chance.randrange(1 << 24, 224 << 24) for _ in range(FRAMES // 2)]
    return networks, [frame_of(source, 1, 2, 3, 17) for source in chance.sample(sources, FRAMES)]


def time_prefixes(folder: Path, stack: ExitStack) -> None:
    networks, frames = random_prefixes()
    source, sender = compiled("".join(f"{n}\n" for n in networks), folder), Sender(frames)
    innet = stack.enter_context(Program(xdp_kernel.build(source)))
    source.write_text(source.read_text().rpartition(ENTRY)[0] + LPM_TRIE)
    trie = stack.enter_context(Program(xdp_kernel.build(source)))
    programs = in_harness(stack, source, innet="handle", trie="handle_by_trie")
    for program in (trie, programs["trie"]):
        for network in networks:
            program.write(
                "trie", struct.pack("I4s", network.prefixlen, network[0].packed), bytes(4)
            )
    verdicts = [innet.run(frame)[0] for frame in frames]
    if verdicts != [trie.run(frame)[0] for frame in frames]:
        sys.exit("the trie and innet decide differently")

    alone = xdp.measure(programs, b"".join(frames))
    set_nftables([])
    empty, times = sender.nanoseconds(), {}
    for name, key, program in (("innet", "innet", innet), ("LPM trie, in XDP", "trie", trie)):
        with attached(program):
            times[name] = alone[key], sender.nanoseconds()
    for name, (rules, sets) in nftables_sets(networks).items():
        if sum(nftables_counts(sender, rules, sets)) != verdicts.count(DROP):
            sys.exit(f"{name}: it and innet count differently")
        set_nftables(rules, sets)
        whole = sender.nanoseconds()
        times[name] = whole - empty, whole

    print(f"| {PREFIXES:,} prefixes | Deciding | Ratio | Through veth | Ratio |")
    print("|---|--:|--:|--:|--:|")
    print(f"| The harnesses, with no rules | {alone['harness']:.0f} | | {empty:,.0f} | |")
    for name, own in times.items():
        cells = (f"{t:,.0f} | {t / ours:.1f}" for t, ours in zip(own, times["innet"], strict=True))
        print(f"| {name} |", " | ".join(cells), "|")


def main() -> None:
    cases.require_shared()
    reason = xdp_kernel.why_unavailable() if shutil.which("nft") else "nft is not on PATH"
    if reason or not make_wire():
        print(f"Skipped: {reason or 'this user lacks the privilege to make a network namespace'}")
        return
    whole = "veth alone | With innet | With nftables | Ratio"
    print(f"| Set | Rules | innet | nftables | Ratio | {whole} |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or SETS:
            with ExitStack() as stack:
                report_classbench(name, Path(scratch) / name, stack)
        print()
        with ExitStack() as stack:
            time_prefixes(Path(scratch) / "prefixes", stack)


if __name__ == "__main__":
    main()
