"""Calling a node's `~/teach` service."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rclpy.exceptions import InvalidServiceNameException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from smtl_perception.errors import SmtlError
from smtl_perception.ros.context import client_node
from smtl_perception.srv import Teach

_DISCOVERY_S = 8.0
_POLL_S = 0.1


class TeachClient:
    """A connection that has been answered once, so that no later request is lost to discovery."""

    def __init__(self, node: Node, executor: SingleThreadedExecutor, target: str) -> None:
        self._executor, self._target = executor, "/" + target.strip("/")
        try:
            self._client = node.create_client(Teach, f"{self._target}/teach")
        except InvalidServiceNameException as error:
            raise SmtlError(
                f"--node is {target!r}; give a node's name, such as /robot/perception."
            ) from error
        if not self._client.wait_for_service(_DISCOVERY_S):
            services = node.get_service_names_and_types()
            others = {name.removesuffix("/teach") for name, types in services if types[0].endswith("/Teach")}
            fix = "Start it, with the same ROS_DOMAIN_ID as here."
            if others := others - {self._target}:
                fix = f"Pass --node with one of: {', '.join(sorted(others))}."
            raise SmtlError(f"There is no node {self._target} to teach. {fix}")
        while self._exchange(Teach.Request(action=Teach.Request.LIST), 1.0) is None:
            pass

    def call(self, action: str, task: str = "", label: str = "", kind: str = "", seconds: float = 0.0) -> Any:
        """Return the response to START, STOP, CANCEL, FORGET or LIST; a refusal is raised."""
        try:
            f"{task}{label}{kind}".encode()
        except UnicodeEncodeError as error:
            raise SmtlError("The task or label is not UTF-8 text. Use a UTF-8 terminal.") from error
        number = getattr(Teach.Request, action)
        response = self._exchange(
            Teach.Request(action=number, task=task, label=label, kind=kind, seconds=seconds)
        )
        if not response.success:
            raise SmtlError(response.message)
        return response

    def _exchange(self, request: Any, patience_s: float = float("inf")) -> Any:
        call, deadline_s = self._client.call_async(request), time.monotonic() + patience_s
        while not call.done() and time.monotonic() < deadline_s:
            self._executor.spin_once(_POLL_S)
            if not call.done() and not self._client.service_is_ready():
                raise SmtlError(f"The node {self._target} has gone. What it was taught before is kept.")
        return call.result()


@contextmanager
def connected(target: str) -> Iterator[TeachClient]:
    """Find the node of that name."""
    with client_node("smtl_teach") as node:
        executor = SingleThreadedExecutor(context=node.context)
        executor.add_node(node)
        try:
            yield TeachClient(node, executor, target)
        finally:
            executor.shutdown()
