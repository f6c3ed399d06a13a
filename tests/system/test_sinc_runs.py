"""Which datagrams cross a veth as one packet."""

import os
import signal
import socket
import struct
import subprocess

from sinc import JOIN_ROUNDS, SUM, join, message, nsh, vxlan_gpe, write_groups
from support import BUILD

GROUP = {"id": 1, "sources": 1, "keys": 8, "window": 64, "bytes": 2048}
SWITCH = ("192.0.2.2", 4790)
UDP_SEGMENT = 103


def test_only_a_peer_that_has_sent_a_run_gets_one(ends, tmp_path):
    near, far = ends
    for host, end in enumerate(ends, 1):
        end.ip(f"address add 192.0.2.{host}/24 dev wire")
    command = ["ip", "netns", "exec", far.name, BUILD / "bin" / "innet", "sinc", "serve"]
    command += [write_groups(tmp_path, GROUP), "--listen", "{}:{}".format(*SWITCH)]
    sequences = iter(range(64))

    def exchange(*, as_run=False, values=1):
        """Sends four requests to the stopped switch. Gives the packets that its answers make."""
        adds = (message(GROUP, 0, next(sequences), SUM, [1] * values) for _ in range(4))
        requests = [vxlan_gpe(nsh(own, 1)) for own in adds]
        run = [(socket.SOL_UDP, UDP_SEGMENT, struct.pack("H", len(requests[0])))]
        switch.send_signal(signal.SIGSTOP)
        os.waitpid(switch.pid, os.WUNTRACED)
        with near.open_socket() as wire:
            for parts in [requests] if as_run else [[own] for own in requests]:
                client.sendmsg(parts, run * as_run, 0, SWITCH)
            switch.send_signal(signal.SIGCONT)
            answers = [client.recv(9000) for _ in requests]
            assert [(len(a), a[24:28]) for a in answers] == [(len(r), r[24:28]) for r in requests]
            client.sendto(b"end", (SWITCH[0], 9))
            packets = 0
            while not (frame := wire.recv(9000)).endswith(b"end"):
                packets += (frame[23], frame[26:30]) == (17, socket.inet_aton(SWITCH[0]))
            return packets

    with (
        near.new_socket(socket.AF_INET, socket.SOCK_DGRAM) as client,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as switch,
    ):
        try:
            switch.stdout.readline()
            client.sendto(vxlan_gpe(nsh(join(GROUP, 0, JOIN_ROUNDS, 0), 1)), SWITCH)
            client.recv(9000)
            assert exchange() == 4
            assert exchange(as_run=True) == 1
            assert exchange() == 1
            assert exchange(values=400) == 8  # The kernel refuses a run that needs fragments.
            assert exchange() == 1
        finally:
            switch.kill()
