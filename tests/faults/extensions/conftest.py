import contextlib

import pytest

pytest.register_assert_rewrite("faults.extensions.rig", "faults.extensions.midway")

from faults.extensions.rig import LOW_MEMORY, Rig  # noqa: E402


@pytest.fixture
def start_rig(start_broker):
    """start_rig(*flags, env=) is a Rig around a broker with those settings."""
    with contextlib.ExitStack() as cleanup:
        def start(*flags, **options):
            rig = Rig(start_broker(*flags, **options))
            cleanup.callback(rig.disconnect)
            return rig

        yield start


@pytest.fixture
def rig(start_rig):
    return start_rig(*LOW_MEMORY)


@pytest.fixture(params=[False, True], ids=["clean stop", "kill -9"])
def crash(request):
    return request.param
