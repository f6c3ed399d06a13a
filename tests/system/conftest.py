import shutil
import socket
from contextlib import ExitStack

import pytest
import xdp_kernel
from support import refusal
from veth import End, join


@pytest.fixture
def own_socket():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as own:
        own.bind(("127.0.0.1", 0))
        own.settimeout(30)
        yield own


@pytest.fixture
def kernel():
    if reason := xdp_kernel.why_unavailable():
        pytest.skip(reason)


@pytest.fixture
def loader(kernel, tmp_path):
    if "without libbpf" in refusal("xdp", tmp_path / "absent.o", "absent"):
        pytest.skip("innet was built without libbpf")


@pytest.fixture
def ends(loader):
    if not shutil.which("ip"):
        pytest.skip("ip is not on PATH")
    with ExitStack() as stack:
        near, far = End(stack, "near"), End(stack, "far")
        join(near, far, "wire")
        yield near, far


@pytest.fixture(scope="session")
def grpc_part():
    if "without gRPC" in refusal("status", "absent"):
        pytest.skip("innet was built without gRPC")
