"""The example UDP server and client, on loopback."""

import collections
import re
import struct
import subprocess
import time

import pytest
from support import BUILD, EXAMPLE, table

SCHEMA, ROWS = EXAMPLE / "schema.json", EXAMPLE / "rows.csv"


@pytest.fixture(scope="module")
def port():
    command = [BUILD / "examples" / "udp_server", EXAMPLE / "model.json", SCHEMA, "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield int(server.stdout.readline().removeprefix("listening on 127.0.0.1:"))
        finally:
            server.kill()


def start_client(*arguments):
    command = [BUILD / "examples" / "udp_client", SCHEMA, ROWS, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def test_the_client_gets_the_labels_that_xgboost_gave(port):
    labels = collections.Counter(row[-1] for row in table(ROWS.read_text())[1] * 2)
    report = start_client(port, 400, 4).communicate(timeout=120)[0]
    assert report.startswith("400 requests, 400 answered, 0 lost\nthroughput: ")
    assert re.findall(r"label (\d+): (\d+)", report) == [
        (k, str(labels[k])) for k in sorted(labels)
    ]


def test_the_server_answers_only_good_requests(port, own_socket):
    *row, label = map(int, table(ROWS.read_text())[1][0])
    good = struct.pack("!HHHBB", *row)
    for payload in [good[:size] for size in range(len(good))] + [good + b"id"]:
        own_socket.sendto(payload, ("127.0.0.1", port))
    assert own_socket.recv(100) == struct.pack("!I", label) + b"id"


def test_the_client_counts_what_is_lost_and_sees_what_is_slow(own_socket):
    client = start_client(own_socket.getsockname()[1], 52, 3)
    for i in range(52):
        payload, sender = own_socket.recvfrom(100)
        reply = bytes(4) + payload[8:]
        time.sleep(0.05 if i == 51 else 0)
        for sent in {3: [], 9: [reply[:-1]], 20: [reply, reply]}.get(i, [reply]):
            own_socket.sendto(sent, sender)
    report = client.communicate(timeout=120)[0]
    assert report.startswith("52 requests, 50 answered, 2 lost\n")
    p50, p99, p999 = map(float, re.search(r"p50 (.*), p99 (.*), p99.9 (.*)", report).groups())
    assert p50 < p99 == p999 >= 50_000
