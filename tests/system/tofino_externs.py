"""A stand-in for TNA's Hash, Register, RegisterAction and Counter, made of v1model's externs.

It rewrites a program's text, and gives each ALU the meaning that P4 gives its `apply`. So it tests
what the program says, and not what a Tofino makes of it.
"""

import re

OWNER = "owner_t"  # The one struct that a register holds: a tag and a time.
ALU = re.compile(
    r"RegisterAction<(?P<cell>\S+), (?P<index>\S+), (?P<result>\S+)>\((?P<register>\w+)\)\s+"
    r"(?P<name>\w+) = {\s+void apply\(inout \S+ (?P<value>\w+)(, out \S+ (?P<out>\w+))?\)\s*"
    r"(?P<body>{.*?})\s+};",
    re.DOTALL,
)
OPERAND = r"((?:\(\w+<\d+>\) )?[^,()]+)"


def stored(kind):
    return "bit<64>" if kind == OWNER else kind.replace("int<", "bit<")


def alu_as_action(alu):
    cell, value, register, out = alu["cell"], alu["value"], alu["register"], alu["out"] or "unused"
    unpacked, packed = f"({cell}) word", f"({stored(cell)}) {value}"
    if cell == OWNER:
        unpacked = "{ (int<32>) word[31:0], (int<32>) word[63:32] }"
        packed = f"(bit<32>) {value}.latest ++ (bit<32>) {value}.tag"
    # One bit of four is set: the first comparison counts 1, and the second 2.
    one = f"({alu['result']}) 1"
    code = rf"{one} << (((\1) ? 8w1 : 8w0) + ((\2) ? 8w2 : 8w0));"
    body = re.sub(r"this\.predicate\(([^,]*),([^;]*)\);", code, alu["body"])
    return f"""action run_{alu["name"]}(in {alu["index"]} index, out {alu["result"]} {out}) {{
        {stored(cell)} word;
        {register}.read(word, (bit<32>) index);
        {cell} {value} = {unpacked};
        {out} = 0;
        {body}
        {register}.write((bit<32>) index, {packed});
    }}"""


def with_v1model_externs(program):
    results = {alu["name"]: alu["result"] for alu in ALU.finditer(program)}
    program = ALU.sub(alu_as_action, program)

    def execute(call):
        before, name, index = call.groups()
        rest = f"{before}{name}_gave;" if before.strip() else ""
        return f"{results[name]} {name}_gave; run_{name}({index}, {name}_gave); {rest}"

    for pattern, replacement in {
        r"^(.*?)(\w+)\.execute\((.*)\);": execute,
        r"Register<(\S+), \S+>\(": lambda own: f"register<{stored(own[1])}>(",
        r"Hash<bit<32>>\(HashAlgorithm_t.CRC32\) \w+;": "",
        r"Hash<\S+>\(HashAlgorithm_t.IDENTITY\) \w+;": "",
        r"to_mac_\d\.get\({([^}]*)}\)": r"\1",
        r"(\S+) = \w+\.get\(({[^}]*})\);": r"hash(\1, HashAlgorithm.crc32, 32w0, \2, 33w1 << 32);",
        r"Counter<\S+, \S+>\((.*), CounterType_t.PACKETS\)": r"counter(\1, CounterType.packets)",
        r"\.count\((.*)\);": r".count((bit<32>) (\1));",
        rf"\bmin\({OPERAND}, {OPERAND}\)": r"(\1 < \2 ? \1 : \2)",
        rf"\bmax\({OPERAND}, {OPERAND}\)": r"(\1 > \2 ? \1 : \2)",
    }.items():
        program = re.sub(pattern, replacement, program, flags=re.MULTILINE)
    return program
