"""Who can hear a run: by default this machine only, and no other run on it."""

import importlib.util
import logging
import os
import re
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from plant_core.errors import GrowboxError
from plant_core.runs import RunSettings

log = logging.getLogger("growbox")

CONFIG = Path(__file__).parents[1] / "config"
LAST_DOMAIN = 232
SPARE_DOMAINS = range(101, 0, -1)
"""Those whose ports lie below the ones that Linux hands out, least used first."""
CLOSED = {
    "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
    "FASTRTPS_DEFAULT_PROFILES_FILE": str(CONFIG / "loopback.xml"),
    "FASTDDS_DEFAULT_PROFILES_FILE": str(CONFIG / "loopback.xml"),
    "SKIP_DEFAULT_XML_FILE": "1",
}
WAYS_OUT = (
    *("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY", "ROS2_EASY_MODE"),
    *("FASTDDS_BUILTIN_TRANSPORTS", "FASTDDS_ENVIRONMENT_FILE"),
)
SEARCH_PATHS = ("PYTHONPATH", "LD_LIBRARY_PATH", "AMENT_PREFIX_PATH")


def require_ros() -> None:
    if importlib.util.find_spec("rclpy") is None:
        raise GrowboxError(
            "This command needs ROS 2; source ROS 2 Jazzy's setup.bash, or on x86-64 Linux "
            "run: pip install 'ros-rclpy[fastrtps]' and install growbox again"
        )


def check_namespace(namespace: str) -> None:
    if not re.fullmatch(r"/?([A-Za-z_]\w*(/[A-Za-z_]\w*)*)?", namespace, re.ASCII):
        raise GrowboxError(f"{namespace!r} is no ROS namespace; use letters, digits and _")


@contextmanager
def run_environment(settings: RunSettings | None = None) -> Iterator[dict[str, str]]:
    """Yield the environment for a run's processes, on a ROS domain that no other run holds."""
    environment = _with_one_ros(dict(os.environ))
    # One thread each: the nodes' arrays are small, and every idle thread costs memory.
    environment |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    if settings and settings.mode == "real":
        # glibc would otherwise keep the memory of every large array that has been freed.
        environment |= {"MALLOC_MMAP_THRESHOLD_": str(1 << 17), "MALLOC_ARENA_MAX": "1"}
    if settings and settings.open_network:
        environment.pop("ROS_LOCALHOST_ONLY", None)
        environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
    else:
        environment = {k: v for k, v in environment.items() if k not in WAYS_OUT} | CLOSED
    usual = _usual_domain()
    # A replay keeps off the usual domain, where a lights node may have been started by hand.
    is_live = settings is not None and settings.mode != "replay"
    domains = [usual] * is_live + [domain for domain in SPARE_DOMAINS if domain != usual]
    with socket.socket() as claim:
        domain = next((domain for domain in domains if _claim(claim, domain)), None)
        if domain is None:
            raise GrowboxError("Every ROS domain is held by a run on this machine; stop one")
        is_slow = settings and (
            settings.mode == "real" or settings.speed or settings.is_steered_from_outside
        )
        if domain != usual and is_slow:
            log.warning("To hear this run, set ROS_DOMAIN_ID=%d", domain)
        yield environment | {"ROS_DOMAIN_ID": str(domain), "GROWBOX_USER_DOMAIN": str(usual)}


def _usual_domain() -> int:
    text = os.environ.get("ROS_DOMAIN_ID") or "0"
    if not text.isdecimal() or int(text) > LAST_DOMAIN:
        raise GrowboxError(f"ROS_DOMAIN_ID is {text!r}; set it to a number from 0 to {LAST_DOMAIN}")
    return int(text)


def _claim(claim: socket.socket, domain: int) -> bool:
    """Bind the TCP twin of a domain's first UDP port. It never listens, and dies with the run."""
    try:
        claim.bind(("127.0.0.1", 7400 + 250 * domain))
    except OSError:
        return False
    return True


def _with_one_ros(environment: dict[str, str]) -> dict[str, str]:
    """Where ROS came from PyPI, hide a sourced ROS install, whose libraries would mix with it."""
    if importlib.util.find_spec("ros_wheels_bootstrapper") is None:
        return environment
    prefixes = environment.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    installs = [Path(p) for p in prefixes if p and (Path(p) / "share" / "rclpy").is_dir()]
    others = [install for install in installs if not install.is_relative_to(sys.prefix)]
    for name in SEARCH_PATHS if others else ():
        places = environment.get(name, "").split(os.pathsep)
        kept = (p for p in places if p and not any(map(Path(p).is_relative_to, others)))
        environment[name] = os.pathsep.join(kept)
    if others:
        environment.pop("RMW_IMPLEMENTATION", None)
    return environment
