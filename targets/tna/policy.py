### This follows entries.py, and fills the tables of policy.p4. The emitter adds the calls.


class Outcome:
    """What becomes of a packet with this outcome. None stands for no port, DSCP or rate."""

    def __init__(self, **members: object) -> None:
        self.drop = self.stick = False
        self.forward = self.mirror = self.dscp = self.limit = self.events = None
        self.sure_from = 0
        self.__dict__.update(members)


def put(table: Table, rows: list) -> None:
    """A row is an action's name, its keys and its parameters. Every policy has the same keys, so
    an entry changes in place, and no packet finds it missing."""
    is_loaded = table.info()["usage"] == len(rows)
    if not is_loaded:
        table.node.clear()
    for priority, (action, keys, parameters) in enumerate(rows):
        method = getattr(table.node, ("mod_with_" if is_loaded else "add_with_") + action)
        method(*(keys + [priority] * table.has_priority + parameters))
    table.device.complete_operations()
    if table.info()["usage"] != len(rows):  # bfrt reports some failures only by printing.
        raise RuntimeError("%s lacks some of its %d entries" % (table.name, len(rows)))


def set_mirror(sessions: object, session: int, port: int) -> None:
    is_new = sessions.get(sid=session, print_ents=False) == -1
    (sessions.add_with_normal if is_new else sessions.mod_with_normal)(
        sid=session,
        session_enable=True,
        direction="INGRESS",
        ucast_egress_port=port,
        ucast_egress_port_valid=True,
        max_pkt_len=0xFFFF,  # The driver lowers it to the chip's greatest.
    )


def action_of(number: int, own: Outcome) -> tuple:
    parameters = [number, 0, 0] if own.mirror is None else [number, 1, number + 1]
    if own.forward is not None:
        action = "policy_limit_forward" if own.limit else "policy_forward"
        return action, parameters + [own.forward]
    if own.limit:
        return "policy_limit", parameters
    return "policy_pass", parameters + [int(own.drop)]


def set_policy(name: str, has_confidence: bool, sticks: bool, outcomes: list) -> None:
    """`outcomes` are those of each label, of the unlabelled, and of the unsure."""
    actions, dscps, events = (Table(name + "_policy_" + x) for x in ("action", "dscp", "event"))
    unlabelled, unsure = len(outcomes) - 2, len(outcomes) - 1
    labels = range(unlabelled)
    percents = range(101) if has_confidence else [0]
    kinds = (["stuck"] if sticks else []) + ["is_unlabelled", "outcome", "$MATCH_PRIORITY"]
    if [key for key, _ in actions.keys] != kinds:
        raise RuntimeError("the switch's policy is not that of this script's program")
    by_label = Table(name + "_policy_label") if has_confidence else None

    for number, own in enumerate(outcomes):
        for meter, rate in (("_limits", own.limit), ("_event_limits", own.events)):
            if rate:  # Both of a meter's buckets hold one second's worth.
                find(name + meter)[1].mod(number, rate, rate, rate, rate)
        if own.mirror is not None:
            set_mirror(actions.device.mirror.cfg, number + 1, own.mirror)

    # For each entry: the values and masks of its keys, its outcome, and whether it is stuck.
    mask = (1 << actions.info()["key_fields"][-2]["size"]) - 1
    free = [0, 0] * sticks
    cases = [([x + 1, 0xFF, 0, 0, 0, 0], x, True) for x in labels if sticks]
    cases += [(free + [1, 1, 0, 0], unlabelled, False)]
    cases += [(free + [0, 0, x, mask], x, False) for x in list(labels) + [unsure] * has_confidence]
    action_rows, dscp_rows, event_rows = [], [], []
    for keys, number, is_stuck in cases:
        own = outcomes[number]
        action, parameters = action_of(number, own)
        action_rows.append((action, keys, parameters))
        for action, valid in (
            ("policy_ipv4_dscp", [1, 1, 0, 0]),
            ("policy_ipv6_dscp", [0, 0, 1, 1]),
        ):
            has_dscp = own.dscp is not None
            dscp_rows.append(
                (action if has_dscp else "NoAction", keys + valid, [own.dscp] * has_dscp)
            )
        has_event = bool(own.events) and not is_stuck  # A flow that is stuck has had its event.
        event_rows.append(("policy_event" if has_event else "NoAction", keys, [number] * has_event))
    put(actions, action_rows)
    put(dscps, dscp_rows)
    put(events, event_rows)

    answers = [
        (x, p, x if p >= outcomes[x].sure_from else unsure) for x in labels for p in percents
    ]
    if has_confidence:
        action = "set_" + by_label.name
        put(by_label, [(action, [x, p], [outcome, x, p]) for x, p, outcome in answers])
    if sticks:
        rows = [
            (
                "policy_stick" if outcomes[outcome].stick and not lacks else "policy_recall",
                [lacks, x] + [p] * has_confidence,
                [],
            )
            for lacks in (0, 1)
            for x, p, outcome in answers
        ]
        put(Table(name + "_policy_stuck"), rows)
        find(name + "_verdicts")[1].clear()
