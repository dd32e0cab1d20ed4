"""Starting and stopping the node's process."""

import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from threading import Event

from smtl_perception.errors import SmtlError
from smtl_perception.memory import use_one_heap
from smtl_perception.ros.imports import explained_imports
from smtl_perception.threads import limit_library_threads

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def interrupt_on_signals() -> None:
    """Make SIGINT and SIGTERM raise KeyboardInterrupt, even in a shell's background job."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)


def run_node(arguments: Sequence[str]) -> None:
    """Run the node until SIGINT or SIGTERM. `arguments` are ROS's own, from --ros-args on."""
    # Starting can take long, as when the backbone is downloaded, so a signal interrupts it.
    interrupt_on_signals()
    use_one_heap()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        with explained_imports():
            limit_library_threads()
            from smtl_perception.ros.context import ros_context, spin_until
            from smtl_perception.ros.node import PerceptionNode

        node = PerceptionNode(stack.enter_context(ros_context(arguments)))
        stack.callback(node.destroy_node)
        node.start()
        # From here on a signal only asks, so that a second one cannot break the shutdown.
        stop = Event()
        for number in _STOP_SIGNALS:
            signal.signal(number, lambda *_: stop.set())
        spin_until(node, stop)
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def main() -> None:
    """Run the node with the process's arguments."""
    try:
        run_node(sys.argv[1:])
    except SmtlError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
