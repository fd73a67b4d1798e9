import contextlib
import os

import pytest
import trustme

from tests.harness.http2 import node_front
from tests.harness.proxy import QUICK, Proxy, clean_environment
from tests.harness.vendor import Vendor

for name in os.environ.keys() - clean_environment().keys():
    del os.environ[name]  # for the SDKs that run in this process
os.environ.update(clean_environment())


def pytest_addoption(parser):
    parser.addoption("--http2", action="store_true", help="reach the vendor through Node's HTTP/2 server")


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
def ca_file(authority, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return str(tmp_path / "ca.pem")


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def vendor(authority):
    with Vendor(authority.issue_cert("localhost")) as server:
        yield server


@pytest.fixture
def server_pem(authority, tmp_path):
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    return tmp_path / "server.pem"


@pytest.fixture
def way_to_vendor(request, vendor, cleanup):
    if not request.config.getoption("http2"):
        return {"upstream": vendor.url}
    return {"upstream": cleanup(node_front(request.getfixturevalue("server_pem"), vendor)).url, "http2": True}


@pytest.fixture
def serve(way_to_vendor, ca_file, tmp_path, cleanup):
    """Starts a proxy whose routes all lead to `vendor` over TLS. `route` holds keys for each of them."""
    started = []

    def start(route=None, variables=None, wrapper=(), **top_level):
        keys = {**way_to_vendor, "ca_file": ca_file, **(route or {})}
        policy = {
            **QUICK,
            "routes": {
                name: {k: v for k, v in keys.items() if v is not None} for name in ("openai", "anthropic", "gemini")
            },
            **top_level,
        }
        started.append(cleanup(Proxy(tmp_path / f"proxy{len(started)}", policy, variables, wrapper)))
        return started[-1]

    return start
