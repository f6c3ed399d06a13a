"""A P4Runtime server of our own, on loopback.

Where the specification and p4lang/PI differ, it follows the specification, so that the tests on
simple_switch_grpc and these cover both.
"""

import queue
import threading
from concurrent.futures import ThreadPoolExecutor

from test_control_p4runtime import Server  # It must come first, to choose protobuf's back end.

# isort: split
import grpc
from google.rpc import code_pb2, status_pb2
from p4.config.v1.p4info_pb2 import P4Info
from p4.v1 import p4runtime_pb2 as p4
from send_requests import field


def fields_of(data):
    """The last value of each field, for the messages that protobuf's back end cannot read."""
    fields, at = {}, 0

    def varint():
        nonlocal at
        at += 1
        return data[at - 1] if data[at - 1] < 128 else data[at - 1] - 128 + (varint() << 7)

    while at < len(data):
        key, value = varint(), varint()
        if key & 7 == 2:
            at += value
            value = data[at - value : at]
        fields[key >> 3] = value
    return fields


class Program:
    def __init__(self, config):
        self.config, given = config, fields_of(config)[1]
        types = fields_of(given).get(200)
        self.info = P4Info.FromString(
            given if types is None else given.replace(field(200, types), b"")
        )
        self.rules = Server(self.info)  # It checks each update, and has the entries in order.
        self.entities = {}
        for table in self.info.tables:
            entry = p4.TableEntry(table_id=table.preamble.id, is_default_action=True)
            action = self.rules.actions[table.action_refs[0].id]
            entry.action.action.action_id = action.preamble.id
            for parameter in action.params:
                entry.action.action.params.add(param_id=parameter.id, value=b"\0")
            self.entities[self.identity(p4.Entity(table_entry=entry))] = p4.Entity(
                table_entry=entry
            )

    @staticmethod
    def identity(entity):
        entry, kind = entity.table_entry, entity.WhichOneof("entity")
        if kind == "table_entry":
            matches = tuple(match.SerializeToString() for match in entry.match)
            return kind, (entry.table_id, entry.is_default_action), entry.priority, matches
        if kind == "digest_entry":
            return kind, entity.digest_entry.digest_id
        replication = entity.packet_replication_engine_entry
        return kind, replication.WhichOneof("type"), replication.clone_session_entry.session_id

    def write(self, update):
        identity = self.identity(update.entity)
        if (identity in self.entities) == (update.type == update.INSERT):
            return code_pb2.ALREADY_EXISTS if update.type == update.INSERT else code_pb2.NOT_FOUND
        if identity[0] == "table_entry":
            self.rules.update(update.type, update.entity.table_entry)
        self.entities[identity] = update.entity
        if update.type == update.DELETE:
            del self.entities[identity]
        return code_pb2.OK

    def read(self, wanted):
        like = self.identity(wanted)[:2]
        return [entity for identity, entity in self.entities.items() if identity[:2] == like]

    def model(self):
        """The entries that a packet can meet, without their version."""
        live = str(self.rules.defaults.get("innet_version", [0])[0])
        is_versioned = any(table.preamble.alias == "innet_version" for table in self.info.tables)
        return [
            (name, keys.rpartition(" ")[0] if is_versioned else keys, action)
            for name, held in sorted(self.rules.entries.items())
            for (_, keys), action in sorted(held.items())
            if "_policy_" not in name and (not is_versioned or keys.split()[-1] == live)
        ]

    def policy(self):
        return {name: held for name, held in self.rules.entries.items() if "_policy_" in name}


class MockSwitch:
    """`served` has each model that packets could see. `hook(method, context)` precedes a call."""

    def __init__(self, stack, device_id=1, credentials=None):
        self.device_id, self.lock, self.hook = device_id, threading.RLock(), lambda *_: None
        self.streams, self.highest, self.acknowledged, self.full = {}, 0, [], False
        self.restart()
        unary, stream = grpc.unary_unary_rpc_method_handler, grpc.unary_stream_rpc_method_handler
        handlers = {
            "Write": unary(self.guarded(self.write)),
            "Read": stream(self.guarded(self.read)),
            "SetForwardingPipelineConfig": unary(self.guarded(self.set_program)),
            "GetForwardingPipelineConfig": unary(self.guarded(self.get_program)),
            "StreamChannel": grpc.stream_stream_rpc_method_handler(self.stream),
        }
        service = grpc.method_handlers_generic_handler("p4.v1.P4Runtime", handlers)
        self.server = grpc.server(ThreadPoolExecutor(8), [service])
        if credentials:
            port = self.server.add_secure_port("127.0.0.1:0", credentials)
        else:
            port = self.server.add_insecure_port("127.0.0.1:0")
        self.address = f"127.0.0.1:{port}"
        self.server.start()
        stack.callback(self.stop)

    def stop(self):
        self.server.stop(0).wait()

    def restart(self):
        self.program, self.staged, self.served, self.writes = None, None, [], []

    def guarded(self, method):
        def call(request, context):
            self.hook(method.__name__, context)
            with self.lock:
                head = fields_of(request)
                if head.get(1) != self.device_id:
                    context.abort(grpc.StatusCode.NOT_FOUND, "no such device")
                if method in (self.write, self.set_program):
                    bid = p4.Uint128.FromString(head[3]).low
                    if bid != self.highest or bid not in self.streams:
                        context.abort(grpc.StatusCode.PERMISSION_DENIED, "not primary")
                return method(request, context)

        return call

    def note_model(self):
        if self.program and self.served[-1:] != [self.program.model()]:
            self.served.append(self.program.model())

    def write(self, request, context):
        updates, codes = p4.WriteRequest.FromString(request).updates, []
        self.writes.append(len(updates))
        for update in reversed(updates):  # A server may take them in any order.
            refuses = self.full and update.type == update.INSERT and len(codes) % 2 == 0
            own = self.staged or self.program
            codes.insert(0, code_pb2.RESOURCE_EXHAUSTED if refuses else own.write(update))
            self.note_model()
        if any(codes):
            status = status_pb2.Status(code=code_pb2.UNKNOWN)
            for code in codes:  # They pass gRPC's default of 8 kB.
                status.details.add().Pack(p4.Error(canonical_code=code, message="no room" * 300))
            context.set_trailing_metadata([("grpc-status-details-bin", status.SerializeToString())])
            context.abort(grpc.StatusCode.UNKNOWN, "")
        return b""

    def read(self, request, _):
        own, wanted = self.staged or self.program, p4.ReadRequest.FromString(request).entities
        return iter([p4.ReadResponse(entities=own.read(one)).SerializeToString() for one in wanted])

    def set_program(self, request, context):
        given = fields_of(request)
        if given[4] == p4.SetForwardingPipelineConfigRequest.VERIFY_AND_SAVE:
            self.staged = Program(given[5])
        else:
            assert given[4] == p4.SetForwardingPipelineConfigRequest.COMMIT and 5 not in given
            if not self.staged:
                context.abort(grpc.StatusCode.NOT_FOUND, "nothing was saved")
            self.program, self.staged = self.staged, None
            self.note_model()
        return b""

    def get_program(self, *_):
        own = self.staged or self.program
        return field(1, own.config) if own else b""

    def notify(self, bids):
        for bid in bids:
            code = code_pb2.ALREADY_EXISTS if self.highest in self.streams else code_pb2.NOT_FOUND
            status = {"code": code_pb2.OK if bid == self.highest else code}
            result = {"election_id": {"low": self.highest}, "status": status}
            self.streams[bid].put(p4.StreamMessageResponse(arbitration=result))

    def follow(self, requests, outbox):
        bid = None
        try:
            for request in map(p4.StreamMessageRequest.FromString, requests):
                with self.lock:
                    if request.HasField("digest_ack"):
                        self.acknowledged.append(request.digest_ack.list_id)
                        continue
                    self.streams.pop(bid, None)
                    bid = request.arbitration.election_id.low
                    if request.arbitration.device_id != self.device_id or bid in self.streams:
                        codes = grpc.StatusCode
                        outbox.put(
                            codes.INVALID_ARGUMENT if bid in self.streams else codes.NOT_FOUND
                        )
                        bid = None
                        return
                    self.streams[bid], self.highest = outbox, max(self.highest, bid)
                    self.notify(self.streams if bid == self.highest else [bid])
        except grpc.RpcError:
            pass
        finally:
            with self.lock:
                if self.streams.pop(bid, None) and bid == self.highest:
                    self.notify(self.streams)
            outbox.put(None)

    def stream(self, requests, context):
        outbox = queue.Queue()
        threading.Thread(target=self.follow, args=(requests, outbox), daemon=True).start()
        for message in iter(outbox.get, None):
            if isinstance(message, grpc.StatusCode):
                context.abort(message, "")
            yield message.SerializeToString()

    def add_controller(self, bid):
        """Another one, which stays."""
        with self.lock:
            self.streams[bid], self.highest = queue.Queue(), max(self.highest, bid)

    def send_event(self, list_id, *numbers):
        members = [
            {"bitstring": n.to_bytes(max(1, (n.bit_length() + 7) // 8), "big")} for n in numbers
        ]
        digest = {"digest_id": self.program.info.digests[0].preamble.id, "list_id": list_id}
        digest["data"] = [{"struct": {"members": members}}]
        self.streams[self.highest].put(p4.StreamMessageResponse(digest=digest))
