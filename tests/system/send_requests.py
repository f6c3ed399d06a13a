"""Usage: send_requests.py ADDRESS DEVICE_ID [PROGRAM.json P4INFO.bin] REQUEST.txtpb...

A client of gRPC's and P4Runtime's own packages, with their defaults. It prints the code of each
update that failed.
"""

import os
import queue
import sys
from pathlib import Path

# The package's generated code is older than protobuf's compiled back end accepts.
os.environ["PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION"] = "python"

import grpc
from google.protobuf import text_format
from google.rpc import code_pb2, status_pb2
from p4.v1 import p4runtime_pb2 as p4
from p4.v1.p4runtime_pb2_grpc import P4RuntimeStub


def varint(number):
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def field(tag, data):
    return varint(tag << 3 | 2) + varint(len(data)) + data


def load(channel, head, program, p4info):
    """The P4Info stays bytes, since this back end cannot read the maps in it."""
    request = p4.SetForwardingPipelineConfigRequest(**head, action="VERIFY_AND_COMMIT")
    config = field(1, p4info.read_bytes()) + field(2, program.read_bytes())
    call = channel.unary_unary("/p4.v1.P4Runtime/SetForwardingPipelineConfig")
    call(request.SerializeToString() + field(5, config), timeout=60)


def main(address, device_id, paths):
    channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
    stub, outgoing = P4RuntimeStub(channel), queue.Queue()
    head = {"device_id": device_id, "election_id": {"low": 1}}
    outgoing.put(p4.StreamMessageRequest(arbitration=head))
    stream = stub.StreamChannel(iter(outgoing.get, None))
    assert next(stream).arbitration.status.code == 0
    if paths[0].suffix == ".json":
        load(channel, head, paths.pop(0), paths.pop(0))
    for path in paths:
        try:
            stub.Write(text_format.Parse(path.read_text(), p4.WriteRequest()), timeout=60)
        except grpc.RpcError as error:
            details = dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b"")
            each = status_pb2.Status.FromString(details).details
            codes = [p4.Error.FromString(own.value).canonical_code for own in each]
            print(*[code_pb2.Code.Name(code) for code in codes if code] or [error.code().name])
    outgoing.put(None)
    list(stream)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), [Path(name) for name in sys.argv[3:]])
