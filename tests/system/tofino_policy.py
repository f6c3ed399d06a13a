"""Stand-ins for what the policy has of TNA and of bfrt: meters, a counter, mirrors and a digest.

A meter here is the host's token bucket. So the tests show that the right meter has the right rate,
and not how a Tofino rounds it.
"""

import re
from types import SimpleNamespace

METER = re.compile(r"Meter<bit<8>>\((\w+), MeterType_t.PACKETS, (\d), \d, (\d)\) (\w+);")
BUCKET = """
    register<bit<96>>({size}) {name};
    action run_{name}(in bit<8> index, out bit<8> colour) {{
        bit<96> bucket;
        {name}.read(bucket, (bit<32>) index);
        bit<64> rate = {rates};
        bit<32> now = (bit<32>) parsed.global_tstamp[47:20];
        bit<32> ticks = now - bucket[95:64] > 1024 ? 1024 : now - bucket[95:64];
        bit<64> debt = bucket[63:0] |-| ((bit<64>) ticks * (rate << 20));
        bool is_green = debt + 1000000000 <= rate * 1000000000;
        colour = is_green ? 8w{green} : 8w{red};
        {name}.write((bit<32>) index, now ++ (is_green ? debt + 1000000000 : debt));
    }}"""


class PolicyExterns:
    """Adds to a `bfrt` what P4Info does not list, and keeps what a script writes there."""

    def __init__(self, bfrt, program):
        self.rates = {meter[4]: {} for meter in METER.finditer(program)}
        self.sessions = {}  # The port of each.
        self.clearings = 0  # Of the stuck verdicts.
        nodes = {name: SimpleNamespace(mod=self.meter(own)) for name, own in self.rates.items()}
        for name in re.findall(r"Register<.*\) (\w+_verdicts);", program):
            nodes[name] = SimpleNamespace(clear=self.clear)
        self.names = {f"pipe.Ingress.{name}": own for name, own in nodes.items()}
        more = [{"full_name": name, "node": own} for name, own in self.names.items()]
        tables = bfrt.node.p4_main.info
        bfrt.node.p4_main.info = lambda **options: tables(**options) + more
        bfrt.node.mirror = SimpleNamespace(
            cfg=SimpleNamespace(
                get=lambda *, sid, print_ents: object() if sid in self.sessions else -1,
                add_with_normal=lambda **settings: self.set_session(False, **settings),
                mod_with_normal=lambda **settings: self.set_session(True, **settings),
            )
        )

    @staticmethod
    def meter(rates):
        def modify(index, rate, *peak_and_bursts):
            assert peak_and_bursts == (rate,) * 3
            rates[index] = rate

        return modify

    def clear(self):
        self.clearings += 1

    def set_session(self, exists, *, sid, ucast_egress_port, max_pkt_len, **others):
        assert (sid in self.sessions) == exists and 0 < sid < 256 and max_pkt_len > 10_000
        enabled = {"session_enable": True, "ucast_egress_port_valid": True}
        assert others == enabled | {"direction": "INGRESS"}
        self.sessions[sid] = ucast_egress_port

    def in_v1model(self, program):
        """What the counter counts goes to the report, by a member that TNA does not have."""

        def bucket(meter):
            size, red, green, name = meter.groups()
            rates = "64w0xffffffff"  # As a meter starts.
            for index, rate in self.rates[name].items():
                rates = f"(index == {index} ? 64w{rate} : {rates})"
            return BUCKET.format(size=size, red=red, green=green, name=name, rates=rates)

        for pattern, replacement in {
            METER: bucket,
            r"(\S+ = \S+) (\w+_limits)\.execute\((\w+)\);": r"bit<8> c; run_\2(\3, c); \1 c;",
            r"Counter<.*_outcomes;": "",
            r"\w+_outcomes\.count\((\w+)\);": r"deparser.counted = deparser.counted + \1 + 1;",
        }.items():
            program = re.sub(pattern, replacement, program)
        return program


def event_layout(program):
    """The name and the bytes of each member of the digest."""
    members = program.partition("_event_t {")[2].partition("}")[0]
    return [(name, int(bits) // 8) for bits, name in re.findall(r"bit<(\d+)> (\w+);", members)]
