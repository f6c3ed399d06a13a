"""Seeded random rules for iptables and nft. They and the frames draw on the same few values."""

import random
from ipaddress import ip_address, ip_network

FORMS = {4: "10.{}.{}.{}", 6: "fd00:{}:{}::{}"}
ADDRESSES, LOCAL = (
    {
        version: [ip_address(form.format(a, b, c)) for a in nets for b in (0, 1) for c in (1, 2, 9)]
        for version, form in FORMS.items()
    }
    for nets in ([1, 2], [9])
)
PORTS = [0, 21, 22, 23, 53, 80, 443, 1023, 1024, 65535]
TTLS = [2, 3, 63, 64, 65, 255]
LENGTHS = [32, 44, 52, 64, 80, 100]
ICMP = [0, 3, 8, 11, 1, 128, 129, 135]
FLAGS = ["fin", "syn", "rst", "psh", "ack", "urg"]
CHAINS = ["one", "two", "three"]  # A chain jumps only to those after it.
HOLES = {4: "255.255.252.255", 6: "ffff:ffff:fffe:ffff:ffff:ffff:ffff:ffff"}


class Rules(random.Random):
    def __init__(self, seed, hook="forward", tracks=False):
        self.name = f"{type(self).__name__} {seed} {hook} {tracks}"
        super().__init__(self.name)
        self.hook, self.tracks = hook, tracks
        # Whether they may test the length or the first extension header, which joining changes.
        self.reads_whole = seed % 2 == 1 or not (tracks or hook == "input")

    def if_whole(self, match):
        return match if self.reads_whole else ""

    def narrowing(self, matches, chosen):
        """Enough of them that a rule seldom takes all packets from those after it."""
        return self.sample([one for one in matches if one], 1 if chosen else 2)

    def some(self, values, most=3):
        return self.sample(values, self.randint(1, most))

    def listed(self, values, most=3):
        return ",".join(map(str, self.some(values, most)))

    def maybe(self, text, chance=0.25):
        return text if self.random() < chance else ""

    def address(self, version):
        return self.choice(ADDRESSES[version] + LOCAL[version] * (self.hook == "input"))

    def prefix(self, version):
        length = self.choice([14, 16, 24, 30, 32] if version == 4 else [30, 32, 48, 126, 128])
        return ip_network((self.address(version), length), strict=False)

    def addresses(self, version):
        first, last = sorted([self.address(version), self.address(version)])
        return f"{first}-{last + 1}"

    def ports(self, between):
        return between.join(map(str, sorted(self.sample(PORTS, 2))))

    def states(self):
        return self.listed(["new", "established", "related", "invalid", "untracked"], 2)

    def chains(self, base):
        """Each chain, with those that it may jump to, once for each of its rules."""
        names = [base, *CHAINS]
        for at, name in enumerate(names):
            for _ in range(self.randint(2, 6) if at else self.randint(6, 12)):
                yield name, names[at + 1 :]


class Iptables(Rules):
    """A script for both versions, with its sets."""

    def script(self, back_end):
        lines = []
        for version, program in [(4, f"iptables-{back_end}"), (6, f"ip6tables-{back_end}")]:
            lines += self.sets(version)
            others = ["mangle"] * (self.random() < 0.4)
            for table in [*others, "raw" if self.hook == "prerouting" else "filter"]:
                start, base = f"{program} -w -t {table}", self.hook.upper()
                lines += [f"{start} -N {name}" for name in CHAINS]
                policy = self.choice(["ACCEPT", "DROP"]) if table != "mangle" else "ACCEPT"
                lines.append(f"{start} -P {base} {policy}")
                for chain, later in self.chains(base):
                    verb = self.choice(["-A", "-A", "--append", "-I"])
                    rule = f"{self.matches(version)} {self.target(table, later)}"
                    lines.append(f"{start} {verb} {chain} {rule}")
                lines.append(f"{start} -D {base} {self.randint(1, 6)}")
                if self.tracks:
                    lines.append(f"{start} -I {base} 5 -p udp -m state --state NEW -j ACCEPT")
        return "\n".join(lines) + "\n"

    def sets(self, version):
        family = "family inet6" * (version == 6)
        lines = [f"ipset create nets{version} hash:net {family}"]
        for prefix in sorted({self.prefix(version) for _ in range(6)}):
            lines.append(f"ipset add nets{version} {prefix} {self.maybe('nomatch', 0.4)}")
        lines.append(f"ipset create pairs{version} hash:net,port {family}")
        for _ in range(6):
            port = f"{self.choice(['', 'tcp:', 'udp:', 'sctp:'])}{self.choice(PORTS[1:])}"
            lines.append(f"ipset -exist add pairs{version} {self.prefix(version)},{port}")
        lines.append(f"ipset create ports{version} bitmap:port range 0-1024")
        return [*lines, f"ipset add ports{version} 22-53"]

    def target(self, table, later):
        targets = ["-j ACCEPT"] * 3 + ["-j DROP"] * 2 + ["-j RETURN", ""]
        targets += ["-m limit --limit 1/hour -j NFLOG --nflog-prefix '-j DROP'"]
        targets += ["-j REJECT"] * (table == "filter")
        return self.choice(targets + [f"{how} {name}" for name in later for how in ("-j", "-g")])

    def no(self):
        return self.maybe("! ")

    def matches(self, version):
        no, side = self.no, self.choice(["src", "dst"])
        ttl, value = ("ttl" if version == 4 else "hl"), self.choice(TTLS) - self.randint(0, 1)
        choices = [
            self.choice(
                [
                    f"{no()}-s {self.prefix(version)}",
                    f"{no()}--source {self.address(version)}/{HOLES[version]}",
                ]
            ),
            f"{no()}-d {self.prefix(version)}",
            f"-m iprange {no()}--{side}-range {self.addresses(version)}",
            f"-m {ttl} {self.choice([f'{no()}--{ttl}-eq', f'--{ttl}-lt', f'--{ttl}-gt'])} {value}",
            f"-m dscp {no()}{self.choice(['--dscp 10', '--dscp-class EF', '--dscp 0x0'])}",
            self.if_whole(f"-m length {no()}--length {self.choice(['0:64', '72:100', '100:'])}"),
            f"{no()}-i {self.choice(['wire', 'wi+', 'wir', 'lo', 'wire+'])}",
            f"{no()}-o {self.choice(['out', 'o+', 'wire'])}" if self.hook == "forward" else "",
            f"-m set {no()}--match-set {self.choice(['nets', 'ports'])}{version} {side}",
            f"-m set {no()}--match-set pairs{version} {side},{self.choice(['src', 'dst'])}",
            f"{no()}-f" if version == 4 else "",
        ]
        chosen = [self.protocol(version)] if self.random() < 0.7 else []
        chosen += self.narrowing(choices, chosen)
        chosen.append(self.maybe(f"-m conntrack {no()}--ctstate {self.states()}", self.tracks / 3))
        return " ".join([*chosen, self.maybe('-m comment --comment "say \\"-j\\" #1"', 0.1)])

    def protocol(self, version):
        no, name = self.no, self.choice(["tcp", "tcp", "udp", "udp", "sctp", "dccp"])
        icmp, names = ("icmp", ["any"]) if version == 4 else ("icmpv6", ["neighbour-solicitation"])
        names += ["echo-request", "port-unreachable", "destination-unreachable", "3/1", "0"]
        option, mask = self.choice(["sport", "dport"]), self.some(FLAGS, 4)
        several = f"{self.listed(PORTS)},{self.ports(':')}"
        return self.choice(
            [
                f"{no()}-p {self.choice([name, icmp, '47'])}",
                f"-p {name} {no()}--{option} {self.choice(PORTS)}",
                f"-p {name} {no()}--sport {self.ports(':')} {no()}--destination-port 23:",
                f"-p {self.choice([name, 'udplite'])} -m multiport {no()}--{option}s {several}",
                f"-p {name} -m multiport {no()}--ports {self.listed(PORTS)}",
                f"-p tcp {no()}--syn",
                f"-p tcp {no()}--tcp-flags {','.join(mask)} {self.listed([*mask, 'NONE'], 2)}",
                f"-p {icmp} {no()}--{icmp}-type {self.choice(names)}",
            ]
        )


class Nftables(Rules):
    """Tables of several families, in nft's own syntax."""

    def text(self):
        families = ["inet", *self.sample(["ip", "ip6", "inet"], self.randint(0, 2))]
        families = ["netdev"] if self.hook == "ingress" else families
        return "".join(self.table(family, number) for number, family in enumerate(families))

    def table(self, family, number):
        self.versions = {"ip": [4], "ip6": [6]}.get(family, [4, 6])
        lines = [f"add chain {{}} {name}" for name in CHAINS]
        for version in self.versions:
            prefixes = ",".join(str(self.prefix(version)) for _ in range(2))
            triples = ",".join(
                f"{self.address(version)} . {self.choice(['tcp', 'udp'])} . {self.choice(PORTS)}"
                for _ in range(10)
            )
            address = f"type ipv{version}_addr"
            lines += [
                f"add set {{}} nets{version} {{ {address}; flags interval; auto-merge; }}",
                f"add element {{}} nets{version} {{ {prefixes} }}",
                f"add set {{}} triples{version} {{ {address} . inet_proto . inet_service; }}",
                f"add element {{}} triples{version} {{ {triples} }}",
            ]
        hook = self.hook + " device wire" * (family == "netdev")
        policy = self.choice(["accept", "drop"]) if number == 0 else "accept"
        place = f"type filter hook {hook} priority {self.randint(-9, 9)}; policy {policy};"
        lines += [
            f"add chain {{}} base {{ {place} }}",
            "add map {} ports { type inet_service : verdict; }",
            'add element {} ports { 22 comment "ssh" : accept, 53 : drop, 80 : return }',
        ]
        lines += [f"add rule {{}} {name} {self.rule(later)}" for name, later in self.chains("base")]
        lines += ["insert rule {} base meta l4proto udp ct state established accept"] * self.tracks
        return "\n".join(["add table {}", *lines, ""]).replace("{}", f"{family} t{number}")

    def verdict(self, later):
        calls = [f"{how} {name}" for name in later for how in ("jump", "goto")]
        return self.choice(["accept"] * 3 + ["drop"] * 2 + ["return", "continue", *calls])

    def rule(self, later):
        version = self.choice(self.versions)
        if self.random() < 0.12:
            keys = self.choice(
                [
                    ("th dport", ["0-21", "23", "443-1024"]),
                    ("meta l4proto", ["tcp", "icmp", "132"]),
                    ("iifname . udp sport", ['"wire" . 53', '"wire" . 0', '"lo" . 22']),
                    *[("ct state", ["new", "invalid"])] * self.tracks,
                ]
            )
            pairs = ",".join(f"{key} : {self.verdict(later)}" for key in keys[1])
            return self.choice([f"{keys[0]} vmap {{ {pairs} }}", "tcp dport vmap @ports"])
        chosen = [self.transport(version)] if self.random() < 0.7 else []
        others = self.narrowing(self.network(version), chosen)
        ends = [self.verdict(later) for _ in range(6)] + ["limit rate 1/hour log group 1"]
        if not chosen:
            ends += ["reject with tcp reset", "reject"]
            ends += [f"reject with {'icmp' if version == 4 else 'icmpv6'} type port-unreachable"]
        chosen.append(self.maybe(f"ct state {self.state_test()}", self.tracks / 3))
        return " ".join([*others, *chosen, self.maybe("counter"), self.choice(ends)])

    def no(self):
        return self.maybe("!= ")

    def state_test(self):
        return self.choice([self.states(), f"{self.no()}{{ {self.states()} }}", "!= new", "! new"])

    def numbers(self, values):
        first, last = sorted(self.sample(values, 2))
        compared = f"{self.choice(['<', '<=', '>', '>='])} {first}"
        forms = [first, f"{first}-{last}", f"{{ {self.listed(values)} }}"]
        return self.choice([compared, *(f"{self.no()}{form}" for form in forms)])

    def network(self, version):
        no, ip = self.no, "ip" if version == 4 else "ip6"
        side, start = f"{ip} {self.choice(['saddr', 'daddr'])}", self.address(version)
        start = ip_address(int(start) & int(ip_address(HOLES[version])))
        if version == 4:
            own = ["ip frag-off & 0x1fff != 0", "ip frag-off & 0x3fff == 0"]
            own.append("ip frag-off & 0x3fff == 0x2000")
        else:
            own = ["frag frag-off != 0", "meta protocol ip6"]
        return [
            f"{side} {no()}{self.choice([self.prefix(version), self.addresses(version)])}",
            f"{side} {no()}@nets{version}",
            f"{side} & {HOLES[version]} {self.choice(['==', '!='])} {start}",
            f"{ip} {'ttl' if version == 4 else 'hoplimit'} {self.numbers(TTLS)}",
            f"{ip} dscp {no()}{self.choice(['af11', '{ ef, cs0 }'])}",
            self.if_whole(f"{self.choice([ip, 'meta'])} length {self.numbers(LENGTHS)}"),
            self.choice([f'iifname {no()}"wi*"', f"iif {no()}wire", f'oifname {no()}"out"']),
            self.choice(own),
        ]

    def transport(self, version):
        no, ip = self.no, "ip" if version == 4 else "ip6"
        name = self.choice(["tcp", "tcp", "udp", "udp", "sctp", "dccp", "udplite", "th"])
        icmp, mask = "icmp" if version == 4 else "icmpv6", self.some([*FLAGS, "ecn", "cwr"], 4)
        protocols = self.choice(["tcp", "udp", "{ icmp, icmpv6, 47 }", "{ 0, 44, 6 }", "60"])
        pairs = f"{{ {self.prefix(version)} . {self.ports('-')} }}"
        flags = [
            f"{self.choice(['', '! ', '== ', '!= '])}{mask[0]}",
            self.listed(FLAGS),
            f"{no()}{mask[0]} / {','.join(mask)},syn",
            f"& ({'|'.join(mask)}) {self.choice(['==', '!=', '>'])} {self.choice([0, mask[-1]])}",
            f"& (syn|ack|fin) {no()}{{ syn, syn|ack }}",
        ]
        return self.choice(
            [
                f"meta l4proto {no()}{protocols}",
                f"ip protocol {no()}{protocols}"
                if version == 4
                else f"{self.if_whole('ip6 nexthdr') or 'meta l4proto'} {no()}{protocols}",
                f"{name} {self.choice(['sport', 'dport'])} {self.numbers(PORTS)}",
                # nft 1.0.6 misprints `sport >= A dport <= B`, as `dport A-B`.
                f"{name} sport {self.numbers(PORTS).replace('>=', '>')} "
                f"{name} dport {self.numbers(PORTS)}",
                f"tcp flags {self.choice(flags)}",
                f"tcp flags {self.choice(flags)}",
                f"{icmp} type {self.numbers(ICMP)} {self.maybe(f'{icmp} code {no()}3', 0.4)}",
                f"{ip} saddr . meta l4proto . th dport {no()}@triples{version}",
                f"{ip} daddr . {name} sport {no()}{pairs}",
            ]
        )
