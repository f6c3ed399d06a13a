"""A stand-in for the object `bfrt` of bfrt_python, with the tables of a bf-rt.json or a P4Info.

It has what our scripts call, and refuses what the open Tofino SDE does: bfrtcli.py and
bfrtTable.py for the calls, and the driver for the room in a table and for priorities.
"""

import json
import keyword
import re
from functools import partial
from types import SimpleNamespace

SUFFIXES = {
    "EXACT": [""],
    "TERNARY": ["", "_mask"],
    "RANGE": ["_start", "_end"],
    "LPM": ["", "_p_length"],
}
PRIORITY = {"name": "$MATCH_PRIORITY", "matchType": "EXACT", "bitwidth": 32}
# Some of the names that bfrt has a use for, and so does not give to a program.
TAKEN = {"main", "os", "sys", "re", "json", "copy", "types", "port", "pre", "mirror", "info"}


class BfRtTableError(Exception):
    pass


def node_name(program):
    if program.isidentifier() and not keyword.iskeyword(program) and program not in TAKEN:
        return program
    return "p4_" + re.sub(r"\W", "_", program)


def tables_in_p4info(p4info):
    """For each table: its name, size, keys, each action's parameters, and if it is constant."""
    actions = {action["preamble"]["id"]: action for action in p4info.get("actions", [])}
    for table in p4info.get("tables", []):
        keys = table.get("matchFields", [])
        if any(key["matchType"] in ("TERNARY", "RANGE") for key in keys):
            keys = [*keys, PRIORITY]
        own = [actions[x["id"]] for x in table["actionRefs"] if x.get("scope") != "DEFAULT_ONLY"]
        parameters = {action["preamble"]["name"]: action.get("params", []) for action in own}
        name = "pipe." + table["preamble"]["name"]
        yield name, int(table["size"]), keys, parameters, table.get("isConstTable", False)


def tables_in_schema(schema):
    """The same, of the bf-rt.json that the Tofino compiler writes."""

    def field(own):
        width = own["type"].get("width") or int(own["type"]["type"].removeprefix("uint"))
        kind = own.get("match_type", "").upper()
        return {"name": own["name"], "bitwidth": width, "matchType": kind}

    for table in schema["tables"]:
        if table["table_type"] != "MatchAction_Direct":
            continue
        own = [x for x in table["action_specs"] if x["action_scope"] != "DefaultOnly"]
        parameters = {action["name"]: [*map(field, action["data"])] for action in own}
        is_constant = "ConstTable" in table["attributes"]
        yield table["name"], table["size"], [*map(field, table["key"])], parameters, is_constant


class Table:
    """A model's table has one action, which is the first. The policy's have more."""

    def __init__(self, bfrt, name, size, keys, actions):
        self.bfrt, self.name, self.size, self.keys = bfrt, name, size, keys
        self.full_action, self.parameters = next(iter(actions.items()))
        self.action = self.full_action.split(".")[-1]
        self.entries = {}  # The parameters, by a tuple of numbers for each key.
        self.chosen = {}  # The name of each entry's action.
        self.default = None  # The parameters, if they are not the program's.
        self.node = SimpleNamespace(info=self.info, clear=self.clear)
        self.node.dump, self.node.get_default = self.dump, self.get_default
        for method, function, own_keys, parameters in [
            *(
                (f"{verb}_with_{action}", partial(self.write, function, action), keys, parameters)
                for action, parameters in ((x.split(".")[-1], y) for x, y in actions.items())
                for verb, function in (("add", self.add), ("mod", self.modify))
            ),
            (f"set_default_with_{self.action}", self.set_default, [], self.parameters),
        ]:
            setattr(self.node, method, self._method(function, own_keys, parameters))

    def _method(self, function, keys, parameters):
        """bfrt takes a missing argument for 0. No script means that, so here it is an error."""
        fields = [*keys, *parameters]
        counts = [len(SUFFIXES[key["matchType"]]) for key in keys] + [1] * len(parameters)

        def checked(values):
            for field, own in zip(fields, values, strict=True):
                if any(x < 0 or x >> field["bitwidth"] for x in own):
                    raise BfRtTableError(f"{own} is greater than {field['bitwidth']} bits")
            function(tuple(values[: len(keys)]), [x for (x,) in values[len(keys) :]])
            self.bfrt.after_write()

        def by_position(*arguments):
            assert len(arguments) == sum(counts)
            numbers = iter(arguments)
            checked([tuple(next(numbers) for _ in range(count)) for count in counts])

        def in_dictionaries(key_dict, data_dict):
            assert (len(key_dict), len(data_dict)) == (len(keys), len(parameters))
            given = [(key_dict | data_dict)[field["name"].encode()] for field in fields]
            checked([(x,) if n == 1 else tuple(x) for x, n in zip(given, counts, strict=True)])

        return in_dictionaries if 2 * len(self.keys) > 245 else by_position

    def room(self):
        """The driver may keep two rows of a table's TCAM: for the default, and to modify."""
        kinds = {key["matchType"] for key in self.keys}
        if "TERNARY" not in kinds or "RANGE" in kinds:
            return self.size
        return min(self.size, -(-self.size // 512) * 512 - 2)

    def write(self, function, action, matches, data):
        function(matches, data)
        self.chosen[matches] = action

    def add(self, matches, data):
        for key, own in zip(self.keys, matches, strict=True):
            assert key["matchType"] != "TERNARY" or own[0] & ~own[1] == 0
            assert key["matchType"] != "RANGE" or own[0] <= own[1]
            # The bits above these name a group, and order holds only within one.
            assert key["name"] != PRIORITY["name"] or own[0] < 1 << 24
        if matches in self.entries or len(self.entries) >= self.room():
            cause = "Already exists" if matches in self.entries else "Not enough space"
            raise BfRtTableError(f"table_entry_add failed on table {self.name}. [{cause}]")
        self.entries[matches] = data

    def modify(self, matches, data):
        self.delete(matches)
        self.entries[matches] = data

    def delete(self, matches):
        if self.entries.pop(matches, None) is None:
            raise BfRtTableError(f"no such entry in table {self.name}. [Object not found]")

    def set_default(self, _, data):
        self.default = data

    def get_default(self, *, print_ent):
        """The only table whose default a script reads starts with 0."""
        assert not print_ent
        values = self.default or [0] * len(self.parameters)
        names = (parameter["name"].encode() for parameter in self.parameters)
        return SimpleNamespace(data=dict(zip(names, values, strict=True)))

    def dump(self, *, return_ents):
        """As in bfrt, an empty table gives None."""
        assert return_ents

        def entry(matches):
            def remove():
                self.delete(matches)
                self.bfrt.after_write()

            pairs = zip(self.keys, matches, strict=True)
            key = {own["name"].encode(): x if len(x) > 1 else x[0] for own, x in pairs}
            return SimpleNamespace(key=key, remove=remove)

        return [*map(entry, self.entries)] or None

    def clear(self):
        self.bfrt.batch_begin()  # So it fails inside a batch.
        self.entries.clear()
        self.default = None
        self.bfrt.batch_end()
        self.bfrt.after_write()

    def info(self, *, return_info, print_info):
        assert return_info and not print_info

        def described(field):
            kind = field.get("matchType") or "BYTE_STREAM"
            return {"name": field["name"], "type": kind, "size": field["bitwidth"]}

        return {
            "usage": len(self.entries),
            "key_fields": [*map(described, self.keys)],
            "data_fields": {self.full_action: [*map(described, self.parameters)]},
        }


class Bfrt:
    """`description` is a parsed bf-rt.json or P4Info, and `program` the name of its P4 file."""

    def __init__(self, description, program="main"):
        self.tables = {"Ingress": {}, "Egress": {}}  # By the outermost control, and the last name.
        self.in_batch = False
        self.after_write = lambda: None  # For a test to look at the switch between writes.
        # What a script sees.
        self.node = SimpleNamespace(device_list=[0], p4_programs_list=[b"$SHARED"])
        for call in (self.batch_begin, self.batch_end, self.complete_operations):
            setattr(self.node, call.__name__, call)
        for table in self.add_program(description, program):
            _, control, *_, name = table.name.split(".")
            self.tables.setdefault(control, {})[name] = table

    @staticmethod
    def of_file(path, program="main"):
        return Bfrt(json.loads(path.read_text()), program)

    def add_program(self, description, program):
        """Returns its tables, less those with constant entries or no action for an entry."""
        read = tables_in_schema if "schema_version" in description else tables_in_p4info
        tables = [Table(self, *own) for *own, fixed in read(description) if own[3] and not fixed]

        def info(*, return_info, print_info):
            assert return_info and not print_info
            return [{"full_name": table.name, "node": table.node} for table in tables]

        setattr(self.node, node_name(program), SimpleNamespace(info=info))
        self.node.p4_programs_list.append(node_name(program))
        return tables

    def batch_begin(self):
        assert not self.in_batch
        self.in_batch = True

    def batch_end(self):
        assert self.in_batch
        self.in_batch = False

    def complete_operations(self):
        assert not self.in_batch

    def run(self, script):
        exec(compile(script.read_text(), script, "exec"), {"bfrt": self.node})

    def entry_count(self):
        return sum(len(table.entries) for own in self.tables.values() for table in own.values())
