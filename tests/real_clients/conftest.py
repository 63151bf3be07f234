"""What every file of runs shares. `make clients` collects the files named `*runs.py`; plain pytest does not."""

import socket

import pytest

from real_clients.programs import RealClient


@pytest.fixture(autouse=True)
def only_loopback():
    # Some kernels give every namespace tunnel devices, which are down and have no address.
    others = {name for _, name in socket.if_nameindex()} - {"lo", "sit0", "tunl0", "ip6tnl0"}
    if others:
        pytest.exit(f"These runs need a network namespace with only loopback, not {others}. Use `make clients`.")


@pytest.fixture
def real(tmp_path, home):
    return lambda name, folder="", **options: RealClient(name, tmp_path / (folder or name), home, **options)
