"""Lists of prefixes, ClassBench's rules with actions, Cisco's access lists and OpenFlow's flows."""

import random
from dataclasses import dataclass
from ipaddress import ip_address, ip_network

import packets
import pytest
from support import innet, refusal

FIN, SYN, RST, ACK = 1, 2, 4, 16


@dataclass
class Packet:
    source: str = "10.0.0.1"
    destination: str = ""
    protocol: int = 6
    sport: int = 40000  # For ICMP, the type and the code.
    dport: int = 80
    flags: int = SYN
    ttl: int = 64
    dscp: int = 0
    later: bool = False  # It is a fragment, and not the first.

    def frame(self):
        source = ip_address(self.source)
        other = self.destination or ("192.0.2.1" if source.version == 4 else "2001:db8:f::1")
        both = source.packed + ip_address(other).packed
        payload = packets.tcp(self.sport, self.dport, self.flags)
        if source.version == 4:
            ip = packets.ipv4(
                self.protocol, payload, ttl=self.ttl, addresses=both, fragment=9 * self.later
            )
            return packets.ethernet(0x0800, ip[:1] + bytes([self.dscp << 2]) + ip[2:])
        if self.later:
            payload = bytes([self.protocol, 0, 0, 72, 0, 0, 0, 1]) + payload
        ip = packets.ipv6(44 if self.later else self.protocol, payload, addresses=both)
        return packets.ethernet(0x86DD, ip)


def icmp(kind, code=0, source="10.0.0.1"):
    return Packet(source, protocol=58 if ":" in source else 1, sport=kind << 8 | code)


@pytest.fixture(name="files")
def files_of(tmp_path):
    def write(text, sent=()):
        (tmp_path / "rules").write_bytes(text.encode())
        frames = packets.pcap_records(packet.frame() for packet in sent)
        (tmp_path / "sent.pcap").write_bytes(packets.PCAP_HEADER + frames)
        return tmp_path / "rules", tmp_path / "sent.pcap"

    return write


@pytest.fixture(name="check")
def check_of(files):
    def check(text, cases, *flags):
        """Each case is a packet, and the position and the action that it should get."""
        paths = files(text, [case[0] for case in cases])
        positions = innet("classify", *paths, *flags).stdout.split()
        done = innet("classify", *paths, "--actions", *flags)
        got = list(zip(map(int, positions), done.stdout.split(), strict=True))
        assert got == [case[1:] for case in cases]
        return done.stderr

    return check


@dataclass
class Rule:
    allows: bool
    ends: list  # Two networks.
    protocol: int | None = None
    ports: tuple = (None, None)  # Each is a first port and a power of two.
    flags: tuple | None = None  # A value and a mask.

    def matches(self, packet):
        addresses = map(ip_address, (packet.source, packet.destination))
        ports = zip((packet.sport, packet.dport), self.ports, strict=True)
        return (
            all(address in end for address, end in zip(addresses, self.ends, strict=True))
            and self.protocol in (None, packet.protocol)
            and all(not own or (0 <= p - own[0] < own[1] and not packet.later) for p, own in ports)
            and (
                not self.flags
                or (packet.flags & self.flags[1] == self.flags[0] and not packet.later)
            )
        )

    def signed_flags(self):
        value, mask = self.flags
        names = {FIN: "fin", SYN: "syn", RST: "rst", ACK: "ack"}
        return [("+" if value & bit else "-") + name for bit, name in names.items() if mask & bit]

    def cells(self):
        ports = [f"{p[0]} : {p[0] + p[1] - 1}" if p else "0 : 65535" for p in self.ports]
        value, mask = self.flags or (0, 0)
        protocol = f"{self.protocol}/0xFF" if self.protocol else "0/0"
        action = "permit" if self.allows else "drop"
        return [*map(str, self.ends), *ports, protocol, f"{value << 8}/{mask << 8}", action]

    def cisco(self):
        ipv4 = self.ends[0].version == 4
        words = ["permit" if self.allows else "deny", self.protocol or ("ip" if ipv4 else "ipv6")]
        for end, ports in zip(self.ends, self.ports, strict=True):
            words.append(end.with_hostmask.replace("/", " ") if ipv4 else end)
            words += ["range", ports[0], sum(ports) - 1] if ports else []
        words += ["match-all", *self.signed_flags()] if self.flags else []
        return " ".join(map(str, words))

    def flow(self):
        kind, prefix = ("ip", "nw") if self.ends[0].version == 4 else ("ipv6", "ipv6")
        items = [kind, f"{prefix}_src={self.ends[0]}", f"{prefix}_dst={self.ends[1]}"]
        items += [f"nw_proto={self.protocol}"] if self.protocol else []
        for name, ports in zip(("tp_src", "tp_dst"), self.ports, strict=True):
            items += [f"{name}={ports[0]}/{65536 - ports[1]:#x}"] if ports else []
        items += ["tcp_flags=" + "".join(self.signed_flags())] if self.flags else []
        return ",".join(items) + (" actions=NORMAL" if self.allows else " actions=drop")


def some_address(chance, version):
    start, shift = (ip_address("10.0.0.0"), 0) if version == 4 else (ip_address("2001:db8::"), 61)
    return start + (chance.randrange(64) << shift)


def some_rule(chance):
    version = chance.choice((4, 6))
    length = 26 if version == 4 else 61
    ends = [
        ip_network((some_address(chance, version), length + chance.randrange(1, 4)), strict=False)
        for _ in range(2)
    ]
    rule = Rule(chance.random() < 0.5, ends, chance.choice((None, 6, 6, 6, 17, 17, 47)))
    if rule.protocol in (6, 17):
        sizes = chance.choices((0, 0, 1, 4, 8), k=2)
        rule.ports = tuple((16 + chance.randrange(16) // n * n, n) if n else None for n in sizes)
    if rule.protocol == 6:
        rule.flags = chance.choice((None, (SYN, SYN | ACK), (ACK, ACK), (FIN, FIN | RST)))
    return rule


def some_packet(chance):
    version = chance.choice((4, 6))
    ends = [str(some_address(chance, version)) for _ in range(2)]
    numbers = chance.choice((6, 6, 17, 47)), *chance.choices(range(14, 34), k=2)
    return Packet(*ends, *numbers, chance.randrange(32), later=chance.random() < 0.15)


def in_each_syntax(rules, order):
    """The lines in each. All but the first have their rules in `order`."""
    shuffled = [(rank, rules[rank]) for rank in order]
    header = "src,dst,sport,dport,proto,flags,action,seq"
    heading = {4: "ip access-list extended X", 6: "ipv6 access-list X"}
    return {
        "classbench": ["@" + "\t".join(rule.cells()) for rule in rules],
        "csv": [header, *(",".join([*rule.cells(), str(rank)]) for rank, rule in shuffled)],
        "cisco": [f"{heading[r.ends[0].version]}\n {n + 1} {r.cisco()}" for n, r in shuffled],
        "openflow": [f"priority={900 - rank},{rule.flow()}" for rank, rule in shuffled],
    }


@pytest.mark.parametrize("seed", range(4))
def test_every_syntax_decides_as_a_scan_does(seed, check, tmp_path):
    chance = random.Random(seed)
    rules = [some_rule(chance) for _ in range(60)]
    rules += [Rule(False, [ip_network(everything)] * 2) for everything in ("0.0.0.0/0", "::/0")]
    order = chance.sample(range(len(rules)), len(rules))
    sent = [some_packet(chance) for _ in range(500)]
    winners = [next(n for n, rule in enumerate(rules) if rule.matches(p)) for p in sent]
    assert len(set(winners)) > 20
    for name, lines in in_each_syntax(rules, order).items():
        position = int if name == "classbench" else order.index
        actions = ["allow" if rules[n].allows else "deny" for n in winners]
        check("\n".join(lines), list(zip(sent, map(position, winners), actions, strict=True)))
        (tmp_path / name).write_text("\n".join(lines))
        innet("diff", tmp_path / "classbench", tmp_path / name)
    rules[winners[0]].allows ^= True
    (tmp_path / "changed").write_text("\n".join(in_each_syntax(rules, order)["openflow"]))
    innet("diff", tmp_path / "cisco", tmp_path / "changed", status=1)


@pytest.mark.parametrize("side", ["source", "destination", "either"])
def test_a_list_decides_as_a_scan_does(side, check):
    chance = random.Random(side)
    entries = []
    for version in [4, 6] * 6:
        first = some_address(chance, version)
        net = ip_network((first, 29 if version == 4 else 64), strict=False)
        forms = [
            (first, first, first),
            (net, net[0], net[-1]),
            (f"{first}-{net[-1]}", first, net[-1]),
        ]
        entries.append((*chance.choice(forms), chance.choice(("allow", "deny"))))
    cases = []
    for packet in (some_packet(chance) for _ in range(300)):
        ends = [
            ip_address(getattr(packet, e))
            for e in ("source", "destination")
            if side in (e, "either")
        ]
        found = (
            (n, action)
            for n, (_, low, high, action) in enumerate(entries)
            if any(end.version == low.version and low <= end <= high for end in ends)
        )
        cases.append((packet, *next(found, (-1, "deny"))))
    check("".join(f"{e[0]} {e[3]}\n" for e in entries), cases, "--prefixes", side)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff10.0.0.0/24\r\n\r\n2001:db8::1\r\n",
        "; Spamhaus DROP List\n; Expires: 1.2.2027\n10.0.0.0/24 ; SBL1\n2001:db8::1/128 ; SBL2",
        "#\n# firehol_level1\n#\n10.0.0.0/255.255.255.0\t# one\n  2001:DB8:0::1",
        'ip\n"10.0.0.0 - 10.0.0.255"\n2001:db8::1,,\n',
        "Prefix;Action\n10.0.0.0 255.255.255.0;DROP\n2001:db8::1;block",
        "deny 10.0.0.7/24;\ndeny 2001:db8::1;",
        'Blocked on 1.2.2027\n\n,Name,IP address\n0,"a, #1",10.0.0.0/24\n,,\n1,allow,2001:db8::1',
        "sep=;\nid;network;mask;notes\n;10.0.0.0;255.255.255.0;x\n# 10.0.1.0\n2;2001:db8::1",
    ],
)
def test_lists_as_people_have_them(text, check):
    cases = [(Packet("10.0.0.255"), 0, "deny"), (Packet("2001:db8::1"), 1, "deny")]
    check(text, [*cases, (Packet("10.0.1.0"), -1, "allow"), (Packet("::a00:1"), -1, "allow")])


def test_what_a_list_leaves_unsaid(check):
    listed, other, ipv6 = Packet("10.0.0.1"), Packet("10.0.0.2"), Packet("::1")
    cases = [(listed, 0, "allow"), (other, -1, "deny"), (ipv6, -1, "allow")]
    assert "except IPv6" in check("10.0.0.1", cases, "--action", "allow")
    check("10.0.0.1;allow", cases, "--action", "deny")
    check("allow 10.0.0.1", [(ipv6, -1, "deny")], "--otherwise", "deny")
    check("allow 10.0.0.1;\ndeny all;", [(listed, 0, "allow"), (ipv6, 1, "deny")])
    check("dst_ip\n10.0.0.1", [(listed, -1, "allow"), (Packet("1.1.1.1", "10.0.0.1"), 0, "deny")])
    check("; nothing today\n", [(listed, -1, "allow")])
    check("prefix,action\n", [(listed, -1, "allow")])
    check("ip;name;action\n10.0.0.1;office;allow", [(listed, 0, "allow")])


ANY = "0.0.0.0/0 0.0.0.0/0 0 : 65535"


def test_classbench_keeps_its_meaning_with_actions(check, files):
    text = f"@{ANY} 0 : 0 6/0xFF log permit\n@{ANY} 0 : 65535 0/0 0x0000/0x0200\n"
    cases = [(Packet(later=True), 0, "allow"), (Packet(protocol=17), 1, "deny")]
    check(text, [*cases, (Packet(), -1, "deny"), (Packet("::1"), -1, "allow")])
    rest = "0.0.0.0/0,0.0.0.0/0,0:65535,0:65535,0/0"
    table = f"src,dst,sport,dport,proto,enabled,target\n{rest},no,nat\n{rest},yes,ACCEPT\n"
    check(table, [(Packet(), 1, "allow")])
    paths = files(f"access-list of the lab\n@{ANY} 0 : 65535 0/0 mirror\n", [Packet()])
    assert innet("classify", *paths).stdout == "0\n"
    assert 'line 2: the action "mirror" is neither' in refusal("classify", *paths, "--actions")


CONFIG = """\
Building configuration...
hostname R1
banner motd ^C
access-list 101 permit ip any any
^C
object-group network LAB
 description permit any
 host 10.9.0.1
 10.8.0.0 255.255.0.0
object-group network ALL
 range 10.7.0.5 10.7.0.9
 group-object LAB
object-group service WEB
 tcp-udp source gt 1023 eq 8080
 icmp echo-reply
interface Gi0/0
 ip access-group EDGE in
mac access-list extended M
 permit any any
ip prefix-list P seq 5 permit 10.0.0.0/8
access-list 5 permit 10.0.0.1
access-list 101 permit tcp any any time-range NOON
!
ip access-list extended EDGE
 remark deny ip any any
 deny   ip any any fragments
 permit tcp 10.1.0.1 0.0.255.0 any eq www 443 log-input
 permit tcp any any established
 permit udp any eq domain host 192.0.2.1 neq ntp snmp
 permit icmp any any packet-too-big
 permit icmp any any 11
 permit tcp any lt 10 any match-any +fin -syn
 permit gre any any dscp ef ttl gt 9 log tag
 permit object-group WEB object-group ALL any
 permit ahp any any precedence critical
!
ipv6 access-list EDGE6
 sequence 20 permit icmp any any echo-request
 sequence 10 deny ipv6 host 2001:db8::5 any
logging host 10.0.0.9
end
"""


def test_a_running_configuration(check):
    allowed = [
        (Packet("10.1.77.1", dport=443), 3),
        (Packet(flags=RST), 4),
        (Packet(flags=ACK), 4),
        (Packet(protocol=17, sport=53), 5),
        (icmp(3, 4), 6),
        (icmp(11, 1), 7),
        (Packet(sport=9, flags=0), 8),
        (Packet(sport=9, flags=SYN | FIN), 8),
        (Packet(protocol=47, dscp=46, ttl=10), 9),
        (Packet("10.7.0.9", dport=8080), 10),
        (Packet("10.8.3.3", protocol=17, dport=8080), 10),
        (icmp(0, source="10.9.0.1"), 10),
        (Packet(protocol=51, dscp=47), 11),
        (icmp(128, source="::1"), 12),
        (icmp(135, source="::1"), -1),
        (icmp(136, source="::1"), -1),
    ]
    denied = [
        Packet("10.1.77.2"),
        Packet("10.1.77.1", dport=81),
        Packet(protocol=17, sport=53, dport=161),
        icmp(3, 3),
        Packet(sport=9),
        Packet(sport=10, flags=0),
        Packet(protocol=47, dscp=46, ttl=9),
        Packet("10.7.0.10", dport=8080),
        Packet("10.7.0.9", sport=1023, dport=8080),
        Packet(protocol=51, dscp=48),
        icmp(134, source="::1"),
    ]
    cases = [(*case, "allow") for case in allowed] + [(packet, -1, "deny") for packet in denied]
    cases += [(Packet(later=True), 2, "deny"), (icmp(128, source="2001:db8::5"), 13, "deny")]
    check(CONFIG, cases, "--chain", "EDGE,EDGE6")
    cases = [(Packet(), 0, "allow"), (Packet("10.0.0.2"), -1, "deny"), (Packet("::1"), -1, "allow")]
    check(CONFIG, cases, "--chain", "5")


SAME_LISTS = {
    "ip access-list extended A\n deny tcp any any eq 23\n permit ip 10.0.0.0 0.0.0.255 any": [
        "R1#show access-lists\r\nExtended IP access list 101\r\n"
        "    10 deny tcp any any eq telnet (12 matches)\r\n --More-- \b\b\b"
        "    20 permit ip 10.0.0.0 0.0.0.255 any log (1 match)\r\nR1#",
        "R1#conf t\nR1(config)#access-list 101 permit ip any any\nR1(config)#no access-list 101\n"
        "R1(config)# access-list 101 DENY TCP any any eq 23 ! telnet\n"
        "R1(config)#acc 101 per ip 10.0.0.0 0.0.0.255 any",
        "  ip access-list A\n  permit ip any any\n  permit ip 10.0.0.0/24 any [match=3]\n"
        "  no 10\n  5 deny 6 any any range 23 23\n  exit",
        "ipv4 access-list A\n 10 deny tcp any any eq 23\n 20 permit ipv4 10.0.0.0/24 any",
        "remark no heading\ndeny\ttcp any any eq 23\npermit ip 10.0.0.9 0.0.0.255 any",
    ],
    "deny 10.0.0.1\nallow 10.0.0.0/24": [
        "Standard IP access list 1\n  20 permit 10.0.0.0, wildcard bits 0.0.0.255\n"
        "  10 deny   10.0.0.1 (2 matches)",
        "ip access-list standard S\n deny host 10.0.0.1 log\n permit 10.0.0.0 0.0.0.255",
    ],
    "ipv6 access-list A\n deny tcp any any eq 23\n permit ipv6 any any": [
        "IPv6 access list A\n  permit ipv6 any any (3 matches) sequence 20\n"
        "  deny tcp any any eq telnet sequence 10",
        "deny tcp any ::/0 eq 23\npermit ipv6 any any",
    ],
    "priority=9,tcp,tp_dst=23,actions=drop\npriority=1,ip,actions=normal": [
        "$ sudo ovs-ofctl dump-flows br0\nOFPST_FLOW reply (OF1.3) (xid=0x2):\n"
        " cookie=0x0, duration=5.1s, table=0, n_packets=0, n_bytes=0, idle_age=5, priority=1,ip"
        ' actions=mod_dl_dst:02:00:00:00:00:01,output:"s1-eth2"\n'
        " cookie=0x0, duration=5.1s, table=0, tcp,tp_dst=23 actions=drop\n"
        " cookie=0x0, duration=5.1s, table=0, arp,arp_op=1 actions=CONTROLLER:65535",
        "#!/bin/sh\nset -e\novs-ofctl del-flows br0\n"
        "ovs-ofctl -O OpenFlow13 add-flow br0 \\\n"
        '  "dl_type=0x800, nw_proto=6, tcp_dst=23, actions="\n'
        "sudo ovs-ofctl add-flow br0 'priority=32767 ip nw_src=* action=2,3' # the rest",
        "me@host:~$\npriority=9,tcp,tp_dst=23,actions=drop # costs 5$\npriority=1,ip,actions=65530",
        "ip actions=goto_table:4\ntable=4,priority=0,actions=resubmit(,2)\n"
        "table=4,tcp,tp_dst=23,actions=resubmit(,3)\ntable=2,actions=flood\n"
        "table=9,reg0=1,actions=group:1",
    ],
}


@pytest.mark.parametrize(
    ("clean", "typed"), [(clean, one) for clean, typed in SAME_LISTS.items() for one in typed]
)
def test_typed_forms_decide_as_clean_ones(clean, typed, tmp_path):
    (tmp_path / "clean").write_text(clean)
    (tmp_path / "typed").write_bytes(typed.encode())
    innet("diff", tmp_path / "clean", tmp_path / "typed")


def test_the_fields_of_flows(check):
    text = """
        priority=9,in_port=2,actions=drop
        priority=8,ip,nw_frag=later,actions=drop
        priority=8,udp,tp_dst=0x1/0x8001,actions=1
        priority=7,icmp,icmp_code=4,actions=dec_ttl,1
        priority=7,icmp6,icmp_type=135,actions=CONTROLLER
        priority=6,ip,nw_src=10.0.0.9/255.0.255.255,nw_tos=184,nw_ttl=3,actions=LOCAL
        priority=5,sctp,tp_src=7,actions=IN_PORT
    """
    dying = icmp(3, 4)
    dying.ttl = 1
    cases = [
        (Packet(later=True), 1, "deny"),
        (Packet(protocol=17, dport=32767), 2, "allow"),
        (Packet(protocol=17, dport=32769), -1, "deny"),
        (icmp(3, 4), 3, "allow"),
        (dying, 3, "deny"),
        (icmp(4, 3), -1, "deny"),
        (icmp(135, source="::1"), 4, "allow"),
        (Packet("10.5.0.9", dscp=46, ttl=3), 5, "allow"),
        (Packet("10.5.0.9", dscp=46, ttl=4), -1, "deny"),
        (Packet(protocol=132, sport=7), 6, "allow"),
    ]
    check(text, cases, "--interface", "1", "--action", "allow")
    check(text, [(icmp(3, 4), 0, "deny")], "--interface", "2", "--action", "allow")


@pytest.mark.parametrize(
    ("state", "position", "action"),
    [
        ("new", 2, "allow"),
        ("established", 1, "allow"),
        ("related", -1, "deny"),
        ("invalid", 3, "deny"),
    ],
)
def test_flows_that_track_connections(state, position, action, check):
    text = """
        ip,ct_state=-trk,actions=ct(table=0,zone=1)
        ip,ct_state=+trk+est,actions=normal
        tcp,ct_state=+trk+new-rel,tp_dst=80,actions=ct(commit,zone=1),normal
        ip,ct_state=+inv,actions=drop
    """
    check(text, [(Packet(), position, action)], "--state", state)


ACL = "ip access-list extended A\n permit tcp any any eq 22\n"
REFUSED = [
    ("10.0.0.1\n10.0.0.256", 'line 2: "10.0.0.256" is not an IPv4'),
    ("10.0.0.1\nexample.org", 'line 2: "example.org" is not'),
    ("10.0.0.1\n10.1/16", 'line 2: "10.1" is not'),
    ("10.0.0.0/33", "line 1: the prefix length"),
    ("10.0.0.0/0.255.255.255", "line 1: the mask in"),
    ("10.0.0.9-10.0.0.1", "is inverted"),
    ("10.0.0.1 10.0.0.9", 'line 1: "10.0.0.9" follows'),
    ("10.0.0.1;10.0.0.9", 'line 1: "10.0.0.9" follows'),
    ("10.0.0.1 except", 'line 1: "except" follows'),
    ("network;length\n10.0.0.0;24", 'line 2: "24" follows'),
    ("name,ip\na,10.0.0.1\n10.0.0.2", 'line 3: the column "ip" is empty'),
    ('ip,name\n10.0.0.1,"a\nb"', "line 2: a quotation mark is not paired"),
    ("10.0.0.1", "--chain is not for a list of prefixes", "--chain", "A"),
    (f"@{ANY} 0 : 0 0/0 permit deny", "both allows and denies"),
    (f"@{ANY} 0 : 0 0/0", "--prefixes is not for", "--prefixes", "either"),
    (ACL, "--otherwise is not for Cisco", "--otherwise", "allow"),
    (ACL, 'no access list "B"; the file has "A"', "--chain", "B"),
    (CONFIG, "name one with --chain"),
    (CONFIG, 'line 22: "time-range" is not a condition', "--chain", "101"),
    (ACL + " evaluate MIRROR", 'line 3: "evaluate MIRROR" is not an entry'),
    (ACL + "dney tcp any any", "line 3: "),
    (ACL + "permit tcp any any\neq 80", 'line 4: "eq 80"'),
    (ACL + "no permit tcp any any eq 22", "line 3: "),
    (ACL + "exit\ndeny ip any any", "line 4: the entry is in no access list"),
    (ACL + " 10 deny ip any any", "line 3: line 2 has the same sequence number"),
    (ACL + " deny ip 10.0.0.0 255.0.0.0 any", "looks like a netmask"),
    (ACL + " deny ip 10.0.0.1 any", "needs host before it"),
    (ACL + " deny ip any any eq 80", 'line 3: "eq" is not a condition'),
    (ACL + " deny udp any any established", 'line 3: "established"'),
    (ACL + " deny tcp any any eq webb", 'the port "webb"'),
    (ACL + " deny tcp any", "the line ends where an address should be"),
    (ACL + " deny ip any ::/0", "is not IPv4"),
    (ACL + " deny ip object-group G any", 'no IPv4 network group "G"'),
    (ACL + " deny ip object-group G any\nobject-group network G\n group-object G", "itself"),
    (ACL + " deny ip 0.0.0.1 255.255.255.254 any", "past the limit"),
    (ACL + "banner motd #\naccess-list 1 deny any", "line 3: the banner has no end"),
    ("access-list 101 deny ip any any\nacces-lst 101 permit ip any any", "line 2: "),
    ("access-list 101 deny ip any any\nno access-list 101 deny ip any any", "the whole list"),
    ("access-list OUT extended permit ip 10.0.0.0 255.0.0.0 any", "line 1: this list is an ASA's"),
    ("ipv6 access-list A\n deny ipv6 any any log routing", 'line 2: "routing"'),
    ("tcp,actions=drop\n\nip,nw_src=10.0.0.1,actions=1", "lines 1 and 3: the flows overlap"),
    ("ip,tp_dst=80,actions=drop", "line 1: tp_dst needs tcp, udp or sctp"),
    ("nw_src=10.0.0.1,actions=drop", "line 1: nw_src needs ip"),
    ("tcp,udp,actions=drop", "two values"),
    ("tcp,tp_dst=010,actions=drop", "may be octal"),
    ("tcp,tcp_flags=syn,actions=drop", "bits above the eight"),
    ("dl_vlan=5,actions=drop", '"dl_vlan" is not a field'),
    ("in_port=1,actions=2\nin_port=eth0,actions=2", "line 2: some ports have numbers"),
    ("actions=mod_nw_dst:10.0.0.1,goto_table:1", "changes what the next table sees"),
    ("actions=resubmit(,1),resubmit(,2)", "two tables"),
    ("actions=resubmit(,0)", "makes a loop"),
    ("actions=meter:1,normal", 'cannot reproduce the action "meter"'),
    ("actions=CONTROLLER:65535", "say how with --action"),
    ("ip,actions=ct(table=1)\ntable=1,ct_state=+new,actions=1", "line 2: its ct_state"),
    ("ip,actions=ct(nat,table=1)", '"nat" changes'),
    ("ip,actions=drop\nip,nw_src=10.0.0.1", "line 2: the line is not a flow"),
    ("ovs-ofctl add-flow a actions=1\novs-ofctl add-flow b actions=1", 'both "a" and "b"'),
    ("ovs-ofctl add-flow a actions=1\novs-ofctl del-flows a", "line 2: innet reads add-flow"),
    ("ovs-ofctl del-flows a && ovs-ofctl add-flow a actions=1", "line 1: the line needs a shell"),
    ("ovs-ofctl add-flow a in_port=$PORT,actions=1", "line 1: the line needs a shell"),
    ("udp,actions=1 tcp,actions=drop", "line 1: the line has actions= twice"),
    ("actions=output:reg0", 'the action "output" with "reg0"'),
    ("actions=65529", 'the action "65529"'),
]


@pytest.mark.parametrize("case", REFUSED, ids=[case[1] for case in REFUSED])
def test_what_cannot_be_reproduced_is_refused(case, files):
    text, cause, *flags = case
    assert cause in refusal("classify", *files(text, [Packet()]), "--actions", *flags)
