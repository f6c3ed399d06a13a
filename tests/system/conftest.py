import socket

import pytest
import xdp_kernel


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
