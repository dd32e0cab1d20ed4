"""An rclpy context of our own, which leaves signals and the global context to the program."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from threading import Event
from typing import Any

from rclpy.context import Context
from rclpy.exceptions import InvalidNamespaceException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.publisher import PublisherEventCallbacks

from smtl_perception.errors import SmtlError

_STOP_CHECK_S = 0.2


@contextmanager
def ros_context(arguments: Sequence[str] = ()) -> Iterator[Context]:
    """Start ROS with the given command-line arguments, and shut it down afterwards."""
    context = Context()
    try:
        context.init(["smtl", *arguments])
    except RuntimeError as error:
        raise SmtlError(
            f"ROS did not start: {error}. Arguments look like: --ros-args -p tasks:=packs/ -r rgb:=/image"
        ) from error
    try:
        yield context
    finally:
        context.try_shutdown()


def spin_until(node: Node, stop: Event) -> None:
    """Run a node's callbacks on this thread until `stop` is set."""
    executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)
    try:
        while not stop.is_set():
            executor.spin_once(_STOP_CHECK_S)
    finally:
        executor.shutdown()


@contextmanager
def spinning(node: Node) -> Iterator[None]:
    """Run a node's callbacks on another thread for the length of a block."""
    stop = Event()
    with ThreadPoolExecutor(1, "executor") as thread:
        thread.submit(spin_until, node, stop)
        try:
            yield
        finally:
            stop.set()


def message_class(type_name: str) -> Any:
    """Return the class of a type such as sensor_msgs/msg/Image. The ROS wheels lack rosidl_runtime_py."""
    module, _, name = type_name.replace("/", ".").rpartition(".")
    return getattr(import_module(module), name)


@contextmanager
def client_node(name: str, namespace: str = "") -> Iterator[Node]:
    """Make a command's own node, which has its own context, no parameter services and no log files."""
    with ros_context(["--ros-args", "--disable-external-lib-logs"]) as context:
        try:
            node = Node(name, namespace=namespace, context=context, start_parameter_services=False)
        except InvalidNamespaceException as error:
            raise SmtlError(f"{namespace!r} is not a namespace. Use letters, digits, _ and /.") from error
        try:
            yield node
        finally:
            node.destroy_node()


def new_publisher(node: Node, message_type: Any, topic: str, qos: Any = 10) -> Any:
    """Make a publisher without event handlers, which the executor would poll at every message."""
    no_events = PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(message_type, topic, qos, event_callbacks=no_events)
