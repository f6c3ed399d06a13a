"""Random rules give the same verdicts in the real netfilter, on the host and in our XDP program.

INNET_NETFILTER_SEEDS=FIRST:END runs other seeds.
"""

import json
import os
import shutil

import pytest
from netfilter import STATES, Kernel, random_datagrams
from netfilter_rules import Iptables, Nftables
from packets import PCAP_HEADER, pcap_records
from support import innet

SEEDS = range(*map(int, os.environ.get("INNET_NETFILTER_SEEDS", "0:1").split(":")))
DATAGRAMS = 1000
PLACES = [("forward", False), ("prerouting", False), ("input", False), ("forward", True)]


@pytest.fixture
def router():
    for tool in ("ip", "nft", "iptables-nft", "iptables-legacy", "ipset"):
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not on PATH")
    with Kernel() as kernel:
        yield kernel


def check(router, seed, hook, tracks, texts, scratch):
    """`texts` are files that all hold the rules that the router has."""
    datagrams = random_datagrams(seed, DATAGRAMS, hook, tracks)
    frames = [frame for datagram in datagrams for frame in datagram]
    seen = router.watch(frames, hook, tracks)
    pieces = [len(datagram) for datagram in datagrams for _ in datagram]
    # The rules see a fragment only if the kernel has not joined it to the rest.
    joins = [tracks or (hook == "input" and frame[12] == 8) for frame in frames]
    judged = {n for n in seen["reached"] if pieces[n] == 1 or not joins[n]}
    assert len(judged) > DATAGRAMS * 0.7
    way = ["--interface", "wire", *["--out-interface", "out"] * (hook == "forward")]
    for name, text in texts.items():
        (scratch / name).write_text(text)
        for state in [state for state in STATES if seen[state]] if tracks else [None]:
            options = [*way, "--state", state] if state else way
            numbers = sorted(judged & seen.get(state, judged))
            capture = scratch / "frames.pcap"
            capture.write_bytes(PCAP_HEADER + pcap_records(frames[n] for n in numbers))
            done = innet("classify", scratch / name, capture, "--actions", *options)
            ours = dict(zip(numbers, done.stdout.split(), strict=True))
            wrong = [n for n in numbers if (ours[n] == "allow") != (n in seen["passed"])]
            assert not wrong, (
                f"{scratch / name}: {[(n, ours[n], frames[n].hex()) for n in wrong[:3]]}"
            )
    print(f"judged {len(judged)} of {len(frames)} frames, of which {len(seen['passed'])} passed")


@pytest.mark.parametrize("back_end", ["nft", "legacy"])
@pytest.mark.parametrize(("hook", "tracks"), PLACES)
@pytest.mark.parametrize("seed", SEEDS)
def test_iptables_decides_as_we_do(router, seed, hook, tracks, back_end, tmp_path):
    seed = f"{seed} {hook} {tracks} {back_end}"
    typed = Iptables(seed, hook, tracks).script(back_end)
    router.run(typed)
    saved = router.run(f"iptables-{back_end}-save -c; ip6tables-{back_end}-save; ipset save")
    check(router, seed, hook, tracks, {"saved.rules": saved, "typed.sh": typed}, tmp_path)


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
    seed = f"{seed} {hook} {tracks}"
    (tmp_path / "typed.nft").write_text(Nftables(seed, hook, tracks).text())
    listing = router.run(f"nft -f {tmp_path / 'typed.nft'}; nft -j list ruleset")
    texts = {"listed.json": listing, "commands.json": as_commands(listing)}
    check(router, seed, hook, tracks, texts, tmp_path)
