from faults.extensions.conftest import rig, start_rig  # noqa: F401
