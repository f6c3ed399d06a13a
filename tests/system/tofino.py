"""What can be done with a TNA program without a Tofino: type-check it, and run it on BMv2."""

import json
import os
import re
import shutil
import struct
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bfrt import Bfrt
from switch import run_switch
from tofino_externs import with_v1model_externs
from tofino_policy import PolicyExterns, event_layout


def find_includes():
    if given := os.environ.get("INNET_TOFINO_INCLUDE"):
        return Path(given)
    folder = Path(shutil.which("p4test")).resolve().parent
    beside = [folder / "p4include", folder.parent / "share" / "p4c" / "p4include"]
    return next((path for path in beside if (path / "tna.p4").exists()), None)


def why_no_p4test():
    if not shutil.which("p4test"):
        return "p4test is not on PATH"
    if not find_includes():
        return "tna.p4 is not beside p4test, and INNET_TOFINO_INCLUDE does not name its folder"
    return None


def type_check(folder, chip=1):
    """Has p4test check main.p4 for Tofino 1 or 2. Returns a `bfrt` with its tables, empty."""
    command = ["p4test", "-I", find_includes(), f"-D__TARGET_TOFINO__={chip}", "main.p4"]
    command += ["--p4runtime-files", "p4info.json", "--Wdisable=removed"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout + done.stderr) == (0, ""), done.stderr[:4000]
    return Bfrt(json.loads((folder / "p4info.json").read_text()))


def commands_for(tables):
    """The entries that a `bfrt` holds, for simple_switch_CLI. In both, the lowest number wins."""
    separators = {"EXACT": "", "TERNARY": "&&&", "RANGE": "->", "LPM": "/"}
    for name, table in tables.items():
        if table.default is not None:
            yield (
                " ".join(["table_set_default", name, table.action, *map(str, table.default)]) + "\n"
            )
        for matches, data in table.entries.items():
            words = [
                separators[key["matchType"]].join(map(str, xs))
                for key, xs in zip(table.keys, matches, strict=True)
            ]
            priority = [words.pop()] if table.keys[-1]["name"] == "$MATCH_PRIORITY" else []
            words = [
                "table_add",
                name,
                table.chosen[matches],
                *words,
                "=>",
                *map(str, data),
                *priority,
            ]
            yield " ".join(words) + "\n"


@dataclass
class Fate:
    """What became of a packet."""

    port: int
    is_dropped: int
    bypasses_egress: int
    frame: bytes
    outcome: int | None  # What the policy counted it as.
    mirror: int | None  # The port that got a copy.
    event: dict

    @staticmethod
    def of(reported, sessions, layout):
        report = struct.Struct("!HBBBHB47s")  # report_t
        *start, counted, session, has_event, digest = report.unpack_from(reported)
        event, digest = {}, digest[len(digest) - sum(size for _, size in layout) :]
        for name, size in layout if has_event else []:
            event[name], digest = int.from_bytes(digest[:size], "big"), digest[size:]
        outcome, mirror = counted - 1 if counted else None, sessions[session] if session else None
        return Fate(*start, reported[report.size :], outcome, mirror, event)


def deparser_macros(deparser):
    """v1model's deparser can only emit, so TNA's is taken out and given to it in parts."""
    text = " ".join(re.sub(r"//.*", "", deparser).replace("hdr.", "hdr.own.").split())
    text = text.replace("emit(hdr)", "emit(hdr.own)")
    text = re.sub(r"\bmeta\.", "all.ingress.", text)
    sums = re.findall(r"(\S+)\.checksum = \w+\.update\(([^)]*)", text)
    update = "update_checksum({0}.isValid(), {1}, {0}.checksum, HashAlgorithm.csum16);"
    notifies = [
        f"if ({condition}) {{ hdr.report.session = (bit<16>) {session}; }}"
        for condition, session in re.findall(r"if \(([^{}]*)\) { \w+\.emit\(([^)]*)", text)
    ] + [
        f"if ({condition}) {{ hdr.report.has_event = 1; "
        f"hdr.report.event = (bit<376>) ({members.replace(',', ' ++')}); }}"
        for condition, members in re.findall(r"if \(([^{}]*)\) { \w+\.pack\({([^}]*)", text)
    ]
    macros = {
        "NOTIFIES": notifies,
        "EMITS": re.findall(r"packet.emit.*?;", text),
        "CHECKSUMS": [update.format(*own) for own in sums],
    }
    return "".join(f"#define {name} {' '.join(parts)}\n" for name, parts in macros.items())


def fates_on_bmv2(folder, packets, times=None, port=0, scripts=()):
    """Runs main.p4 and entries.py, with tofino_on_v1model.p4 as the architecture.

    One run of the switch is ingress and another is egress, so only bytes pass between them.
    `times` are in nanoseconds, and `scripts` run after entries.py.
    """
    bfrt = type_check(folder)
    text = (folder / "main.p4").read_text()
    externs = PolicyExterns(bfrt, text)
    for script in (folder / "entries.py", *scripts):
        bfrt.run(script)
    deparser = re.compile(r"^control (\w+)Deparser.*?^}", re.MULTILINE | re.DOTALL)
    macros = {m[1]: deparser_macros(m[0]) for m in deparser.finditer(text)}
    program = deparser.sub("", text).partition("#endif")[2].partition("Pipeline(")[0]
    program = with_v1model_externs(externs.in_v1model(program))

    def run(control, packets):
        own = Path(tempfile.mkdtemp(prefix=control, dir=folder))
        shutil.copy(Path(__file__).with_name("tofino_on_v1model.p4"), own / "main.p4")
        (own / "program.p4").write_text(macros[control] + program)
        (own / "commands.txt").write_text("".join(commands_for(bfrt.tables[control])))
        reported, _ = run_switch(own, packets, len(packets), [f"-D{control.upper()}"], True)
        assert len(reported) == len(packets)
        return [Fate.of(own, externs.sessions, event_layout(text)) for own in reported]

    timed = zip(times or [0] * len(packets), packets, strict=True)
    fates = run("Ingress", [struct.pack("!Q8x", port << 48 | t % 2**48) + p for t, p in timed])
    if queued := [fate for fate in fates if not (fate.is_dropped or fate.bypasses_egress)]:
        later = run("Egress", [struct.pack("!H", fate.port) + fate.frame for fate in queued])
        for fate, own in zip(queued, later, strict=True):
            fate.frame = own.frame
    return fates


def run_on_bmv2(folder, packets, answers, times=None):
    """As `run_switch`: what left ports 0 and 1, which must be `answers` packets."""
    left = [fate for fate in fates_on_bmv2(folder, packets, times) if not fate.is_dropped]
    assert len(left) == answers
    return [[fate.frame for fate in left if fate.port == port] for port in (0, 1)]
