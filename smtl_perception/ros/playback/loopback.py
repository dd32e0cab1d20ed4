"""An environment in which ROS traffic stays on this machine, away from any robot."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Above the low numbers that people choose, and below the domains whose ports Linux gives to others.
_DOMAINS = range(50, 101)
# Fast DDS 3, which Kilted brings, reads the first. Earlier ones read the second.
_PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
_DEFAULT_PROFILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")


def profile_variables(profile: Path) -> dict[str, str]:
    """Return the variables that name a Fast DDS profile to every ROS release."""
    return dict.fromkeys(_PROFILE_VARIABLES, str(profile))


def has_own_transports() -> bool:
    """Whether the user has told Fast DDS how to talk, by a profile or by naming transports."""
    variables = (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")
    return any(map(os.environ.get, variables)) or any(Path(name).exists() for name in _DEFAULT_PROFILES)


def loopback_environment() -> dict[str, str]:
    """Return the variables to set, before ROS starts, in every process that should take part."""
    # LOCALHOST holds even if the profile is not read, but it also opens a port on every interface,
    # which the user's own transports may forbid. SYSTEM_DEFAULT leaves everything to the profile.
    is_localhost = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST" or not has_own_transports()
    return profile_variables(Path(__file__).with_name("loopback.xml")) | {
        "ROS_DOMAIN_ID": str(_DOMAINS[os.getpid() % len(_DOMAINS)]),
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        # A profile in the working folder would replace ours.
        "SKIP_DEFAULT_XML_FILE": "1",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST" if is_localhost else "SYSTEM_DEFAULT",
        "ROS_LOCALHOST_ONLY": "",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        "ROS2_EASY_MODE": "",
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
