"""Random rules give the same verdicts in the real netfilter, on the host and in our XDP program.

INNET_NETFILTER_SEEDS=FIRST:END runs other seeds.
"""

import itertools
import json
import os
import shutil

import pytest
from netfilter import STATES, Kernel, random_datagrams
from netfilter_rules import Iptables, Nftables
from packets import PCAP_HEADER, pcap_records
from support import innet
from xdp_kernel import DROP, Program
from xdp_models import compile_xdp

SEEDS = range(*map(int, os.environ.get("INNET_NETFILTER_SEEDS", "0:1").split(":")))
DATAGRAMS = 1000
PLACES = [("prerouting", False), *itertools.product(["forward", "input"], [False, True])]


@pytest.fixture
def router(kernel):
    for tool in ("ip", "nft", "iptables-nft", "iptables-legacy", "ipset"):
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not on PATH")
    with Kernel() as own:
        yield own


class Trial:
    """What the kernel did with random frames, each of which is known by its number."""

    def __init__(self, router, rules, scratch):
        self.scratch, self.tracks = scratch, rules.tracks
        self.way = ["--interface", "wire", *["--out-interface", "out"] * (rules.hook == "forward")]
        datagrams = random_datagrams(rules.name, DATAGRAMS, rules.hook, rules.tracks)
        self.frames = [frame for datagram in datagrams for frame in datagram]
        self.seen = router.watch(self.frames, rules.hook, rules.tracks)
        self.joined, counter = set(), itertools.count()
        for datagram in datagrams:
            numbers = {next(counter) for _ in datagram}
            is_local_ipv4 = rules.hook == "input" and datagram[0][12] == 8
            if len(numbers) > 1 and (rules.tracks or is_local_ipv4):
                self.joined |= numbers  # The hook saw one packet, whose fate they share.
                for some in self.seen.values():
                    some |= numbers if some & numbers else set()
        self.reached = sorted(self.seen["reached"])
        # No one fragment shows the length of the whole, so the host refuses to say.
        self.judged = [n for n in self.reached if not (rules.reads_whole and n in self.joined)]
        assert len(self.judged) > DATAGRAMS * 0.7

    def expect(self, who, denied, numbers):
        wrong = [n for n in numbers if (n in denied) == (n in self.seen["passed"])]
        assert not wrong, (who, [(n, n in denied, self.frames[n].hex()) for n in wrong[:3]])

    def check_host(self, path):
        """Returns the frames that the host denies in every state."""
        capture = self.scratch / "frames.pcap"
        capture.write_bytes(PCAP_HEADER + pcap_records(self.frames[n] for n in self.judged))
        always = set(self.judged)
        for state in STATES if self.tracks else [None]:
            options = [*self.way, "--state", state] if state else self.way
            actions = innet("classify", path, capture, "--actions", *options).stdout.split()
            denied = {n for n, action in zip(self.judged, actions, strict=True) if action == "deny"}
            self.expect(path, denied, self.seen[state or "reached"].intersection(self.judged))
            always &= denied
        return always

    def check(self, texts):
        """`texts` are files that all hold the rules that the router has."""
        for name, text in texts.items():
            (self.scratch / name).write_text(text)
            always = self.check_host(self.scratch / name)
        with Program(compile_xdp([self.scratch / name, *self.way], self.scratch / "xdp")) as xdp:
            dropped = {n for n in self.reached if xdp.run(self.frames[n])[0] == DROP}
        self.expect("XDP", dropped, dropped)
        assert dropped - self.joined == always - self.joined
        print(
            f"\nof {len(self.reached)} frames, the host judged {len(self.judged)}, the kernel "
            f"passed {len(self.seen['passed'])} and XDP dropped {len(dropped)}"
        )


@pytest.mark.parametrize(("hook", "tracks"), PLACES)
@pytest.mark.parametrize("seed", SEEDS)
def test_iptables_decides_as_we_do(router, seed, hook, tracks, tmp_path):
    back_end = ["nft", "legacy"][(seed // 2 + PLACES.index((hook, tracks))) % 2]
    rules = Iptables(seed, hook, tracks)
    typed = rules.script(back_end)
    router.run(typed)
    saved = router.run(f"iptables-{back_end}-save -c; ip6tables-{back_end}-save; ipset save")
    Trial(router, rules, tmp_path).check({"typed.sh": typed, "saved.rules": saved})


def as_commands(listing):
    """The form that `nft -j -f` takes, over many lines."""
    items = [item for item in json.loads(listing)["nftables"] if "metainfo" not in item]
    for item in items:
        del next(iter(item.values()))["handle"]
    commands = [{"flush": {"ruleset": None}}, *({"add": item} for item in items)]
    return json.dumps({"nftables": commands}, indent=1)


@pytest.mark.parametrize(("hook", "tracks"), [*PLACES, ("ingress", False)])
@pytest.mark.parametrize("seed", SEEDS)
def test_nftables_decides_as_we_do(router, seed, hook, tracks, tmp_path):
    rules = Nftables(seed, hook, tracks)
    (tmp_path / "typed.nft").write_text(rules.text())
    listing = router.run(f"nft -f {tmp_path / 'typed.nft'}; nft -j list ruleset")
    texts = {"commands.json": as_commands(listing), "listed.json": listing}
    Trial(router, rules, tmp_path).check(texts)
