"""An environment in which ROS traffic stays on this machine, away from any robot."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Above the low numbers that people choose, and below the domains whose ports Linux gives to others.
_DOMAINS = range(50, 101)


def loopback_environment() -> dict[str, str]:
    """Return the variables to set, before ROS starts, in every process that should take part."""
    profile = str(Path(__file__).with_name("loopback.xml"))
    return {
        "ROS_DOMAIN_ID": str(_DOMAINS[os.getpid() % len(_DOMAINS)]),
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "FASTRTPS_DEFAULT_PROFILES_FILE": profile,
        "FASTDDS_DEFAULT_PROFILES_FILE": profile,
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_LOCALHOST_ONLY": "",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
    }


@contextmanager
def on_loopback() -> Iterator[None]:
    """Set those variables for a while. Fast DDS reads its profile only at a process's first node."""
    variables = loopback_environment()
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)
