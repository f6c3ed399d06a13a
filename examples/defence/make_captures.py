"""Writes made-up captures for docs/tutorial.md: FOLDER/{train,test}/{sensor,bot}/N.pcap.

Both kinds of device use the same ports and the same packets, so no header tells them apart. A
sensor sends its short packets first, and a bot its long ones. All timestamps are 0, so a model
learns nothing from the times, and any speed of replay will do.
"""

import random
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

SYN, PUSH, ACK = 2, 8, 16
End = tuple[bytes, int]


def frame(source: End, destination: End, flags: int, payload: int) -> bytes:
    addresses = source[0] + destination[0]
    ip = struct.pack("!BxH4xBB2x", 0x45, 40 + payload, 64, 6) + addresses
    checksum = struct.pack("!H", -sum(struct.unpack("!10H", ip)) % 0xFFFF)
    tcp = struct.pack("!HH8xBBH4x", source[1], destination[1], 0x50, flags, 8192)
    ethernet = bytes.fromhex("020000000002 020000000001 0800")
    return ethernet + ip[:10] + checksum + addresses + tcp + bytes(payload)


def connection(kind: str, rng: random.Random) -> Iterator[bytes]:
    device = bytes([10, *rng.randbytes(3)]), rng.randrange(32768, 61000)
    server = bytes([198, 18, *rng.randbytes(2)]), 443
    yield frame(device, server, SYN, 0)
    yield frame(server, device, SYN | ACK, 0)
    for payload in sorted((rng.randrange(20, 1200) for _ in range(8)), reverse=kind == "bot"):
        yield frame(device, server, PUSH | ACK, payload)
        yield frame(server, device, ACK, 0)


def capture(kind: str, rng: random.Random) -> bytes:
    records = [struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 65535, 1)]
    for _ in range(25):
        for packet in connection(kind, rng):
            records += [struct.pack("<8xII", len(packet), len(packet)), packet]
    return b"".join(records)


def main() -> None:
    rng = random.Random(1)
    for split, count in [("train", 4), ("test", 1)]:
        for kind in ("sensor", "bot"):
            folder = Path(sys.argv[1], split, kind)
            folder.mkdir(parents=True, exist_ok=True)
            for number in range(count):
                (folder / f"{number}.pcap").write_bytes(capture(kind, rng))


if __name__ == "__main__":
    main()
