"""Flows mean the same as typed and as Open vSwitch's own parser prints them. It needs no daemon."""

import random
import shutil
import subprocess

import pytest
from support import innet, refusal

pytestmark = pytest.mark.skipif(not shutil.which("ovs-ofctl"), reason="ovs-ofctl is not on PATH")

# Each list has the spellings of one field, and then its values. A flow may have one of each list.
ANY_FLOW = [["in_port in_port_oxm", "1 02 LOCAL local 65534 65533 CONTROLLER 4294967293"]]
IP = [
    ["nw_tos", "0 5 0xb8"],
    ["nw_ttl", "1 64 0xff"],
    ["ip_frag nw_frag", "no yes first not_later"],
]
IPV4 = [
    ["nw_src ip_src", "10.0.0.1 10.1.2.3/8 10.0.0.0/255.255.0.0 10.0.0.1/0 *"],
    ["nw_dst ip_dst", "192.0.2.1/32 192.0.2.9/255.255.252.255"],
]
IPV6 = [["ipv6_src", "::1 2001:DB8:0::1/32 ::ffff:10.0.0.1"], ["ipv6_dst", "ff02::1/ffff:: ::/0"]]
PORTS = [
    ["tp_src tcp_src udp_src sctp_src", "0 53 0x400/0xfc00 81/65534"],
    ["tp_dst tcp_dst udp_dst sctp_dst", "80 0X50 65535 7/0 1/0x8001"],
]
FLAGS = [["tcp_flags", "+syn -syn+ack +fin+psh+urg +ece-cwr 0x02/0x12 4/255"]]
ICMP = [["icmp_type icmpv6_type", "0 8 135"], ["icmp_code icmpv6_code", "0 4"]]
PROTOCOLS = {
    "ip eth_type=0x800 dl_type=2048 ip,nw_proto=47 ip,ip_proto=0": IP + IPV4,
    "tcp ip,nw_proto=6 tcp,ip": IP + IPV4 + PORTS + FLAGS,
    "udp sctp dl_type=0x0800,ip_proto=0x11": IP + IPV4 + PORTS,
    "icmp": IPV4 + ICMP,
    "ipv6 dl_type=0x86DD ipv6,nw_proto=50": IP + IPV6,
    "tcp6 ipv6,nw_proto=6": IP + IPV6 + PORTS + FLAGS,
    "udp6 sctp6": IPV6 + PORTS,
    "icmp6": IPV6 + ICMP,
}
ACTIONS = (
    "drop DROP note:01 1 output:2 output=70 normal Flood ALL local in_port output:LOCAL 65530 "
    "controller CONTROLLER:64 output:controller 65533 output:65533 controller,1 enqueue:1:2 "
    "dec_ttl,1 mod_nw_dst:10.0.0.1,2 set_queue:1 resubmit(,1) goto_table:1"
)


def some_flow(chance, priority):
    def one(words):
        return chance.choice(words.split())

    protocols, fields = chance.choice(list(PROTOCOLS.items()))
    items = [one(protocols), f"priority={priority}", "table=0"]
    for names, values in chance.sample(ANY_FLOW + fields, chance.randrange(2, 5)):
        items.append(one(names) + one("= = :") + one(values))
    return chance.choice([",", ", ", " "]).join([*items, "actions=" + one(ACTIONS)])


def parsed(path):
    printed = subprocess.run(
        ["ovs-ofctl", "parse-flows", path], capture_output=True, text=True, check=True
    ).stdout
    flows = [line.split("): ADD ")[1] for line in printed.splitlines() if "): ADD " in line]
    assert len(flows) == len(path.read_text().splitlines()), printed
    return "\n".join(flows)


@pytest.mark.parametrize("seed", range(8))
def test_a_flow_means_what_open_vswitch_makes_of_it(seed, tmp_path):
    chance = random.Random(seed)
    flows = [some_flow(chance, priority) for priority in range(1, 26)]
    typed, printed = tmp_path / "typed", tmp_path / "printed"
    typed.write_text("\n".join([*flows, "table=1,udp,actions=1"]))
    printed.write_text(parsed(typed))
    innet("diff", typed, printed, "--action", "deny")


def test_a_field_that_we_lack_is_refused_with_its_line(tmp_path):
    fields = (
        "tun_id=1 tun_src=10.0.0.1 metadata=1 pkt_mark=1 reg0=1 xreg1=1 ct_zone=1 ct_mark=1 "
        "ct_label=1 dl_src=02:00:00:00:00:01 dl_dst=01:00:00:00:00:00/01:00:00:00:00:00 dl_vlan=5 "
        "vlan_tci=0 dl_vlan_pcp=1 nw_ecn=1 ipv6_label=1 conj_id=1 recirc_id=1"
    )
    typed, printed = tmp_path / "typed", tmp_path / "printed"
    typed.write_text("\n".join(f"tcp6,{field},actions=drop" for field in fields.split()))
    for flow in parsed(typed).splitlines():
        printed.write_text(f"priority=0,actions=1\n{flow}")
        message = refusal("diff", printed, printed)
        assert "line 2: " in message
        assert "is not a field that innet can match" in message
