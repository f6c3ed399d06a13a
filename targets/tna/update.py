### It follows entries.py, in the script that `innet diff` writes.
import time

# Longer than a packet can take to pass the tables.
DRAIN_SECONDS = 0.1


class Update:
    """Replaces the model under traffic, from whatever the switch holds.

    The table `version` gives each packet a 0 or a 1, which is the last key of every other table.
    If this stops at any point, one whole model still serves, and it can be run again.
    """

    def __init__(self, version_table: str) -> None:
        self.selector = Table(version_table)
        self.old = self.serving()
        self.tables = []
        # An earlier run may have stopped just after its flip.
        self.selector.device.complete_operations()
        time.sleep(DRAIN_SECONDS)

    def serving(self) -> int:
        default = self.selector.node.get_default(print_ent=False)
        return default.data[self.selector.parameters[0].encode()]

    def remove(self, table: Table, version: int) -> None:
        key = [name for name, _ in table.keys if name != "$MATCH_PRIORITY"][-1].encode()
        held = table.node.dump(return_ents=True) or []
        table.write([entry.remove for entry in held if entry.key[key] == version], -1)

    def install(self, name: str, actions: list, entries: list) -> None:
        """Adds entries, which are written for version 0, as the version that no packet reads."""
        table = Table(name)
        self.tables.append(table)
        self.remove(table, 1 - self.old)
        table.add(actions, [(*entry[:-2], 1 - self.old, entry[-1]) for entry in entries])

    def finish(self) -> None:
        self.selector.set_default([1 - self.old])
        if self.serving() == self.old:
            raise RuntimeError("%s did not take its new default" % self.selector.name)
        time.sleep(DRAIN_SECONDS)
        for table in self.tables:
            self.remove(table, self.old)
        print("The new model serves.")
