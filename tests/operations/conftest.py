"""Virtual hosts on the shared broker, and clients of a broker that a test owns."""

import contextlib

import pytest

from faults.conftest import broker, clients, crash, dial, open_channel, open_raw  # noqa: F401
from support.api import Api
from support.certificates import Certificate
from support.tenant import Tenant


@pytest.fixture
def make_tenant(api, broker_url, make_vhost, make_user):
    """make_tenant(**body) is a new virtual host. Its clients go before it and before the users."""
    with contextlib.ExitStack() as cleanup:
        yield lambda **body: Tenant(api, broker_url, make_vhost(**body), cleanup)


@pytest.fixture
def tenant(make_tenant):
    return make_tenant()


@pytest.fixture
def channel(tenant):
    """The administrator's channel in `tenant`, in confirm mode."""
    return tenant.channel()


@pytest.fixture
def member(tenant, make_user):
    """The login of a user without tags, who may do everything in `tenant`."""
    login = make_user()
    tenant.grant(login[0])
    return login


@pytest.fixture
def tenant_of(clients):  # noqa: F811
    """tenant_of(broker, name) is a virtual host there. It is stale after a restart."""
    def find(own, name="/", login=("guest", "guest")):
        return Tenant(Api(own.http_url, login), own.url, name, clients)

    return find


@pytest.fixture
def authority(tmp_path):
    return Certificate(tmp_path, "CN=Test authority")
