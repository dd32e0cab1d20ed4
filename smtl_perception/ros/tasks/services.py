"""The services that list, load and unload tasks."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from smtl_perception.msg import TaskInfo
from smtl_perception.ros.tasks.manager import TaskManager, configured
from smtl_perception.ros.throttled_log import explanation
from smtl_perception.srv import ListTasks, LoadTask, UnloadTask


class BackgroundServices:
    """Services whose handlers run in turn on another thread, so that the executor goes on taking frames."""

    def __init__(self, node: Node) -> None:
        self._node, self._group = node, ReentrantCallbackGroup()
        self._thread = ThreadPoolExecutor(1, "services")

    def add(self, service_type: Any, name: str, handle: Callable[[Any], Any]) -> None:
        """Answer with what `handle` makes of the request or, if it raises, with the reason as `message`."""

        def respond(request: Any, response: Any) -> Any:
            try:
                return handle(request)
            except Exception as error:  # noqa: BLE001 - the caller must get an answer.
                self._node.get_logger().warning(f"{name} was refused: {explanation(error)}")
                if hasattr(response, "message"):
                    response.message = explanation(error)
                return response

        async def serve(request: Any, response: Any) -> Any:
            executor = self._node.executor
            done = Future(executor=executor)
            job = self._thread.submit(respond, request, response)
            # Awaiting frees the executor, which sleeps until it is woken to send the response.
            job.add_done_callback(lambda _: (done.set_result(None), executor.wake()))
            await done
            return job.result()

        self._node.create_service(service_type, f"~/{name}", serve, callback_group=self._group)

    def close(self) -> None:
        """Finish the request that is under way."""
        self._thread.shutdown(cancel_futures=True)


def add_task_services(services: BackgroundServices, current: Callable[[], TaskManager | None]) -> None:
    """Offer the three services for whichever task manager the node has at the time."""

    def list_tasks(_: Any) -> Any:
        if (found := current()) is None:
            return ListTasks.Response()
        tasks = [
            TaskInfo(
                name=name,
                kind=task.kind,
                method=task.header.method,
                labels=list(task.header.labels),
                pack=str(found.file_of(name) or ""),
                max_rate_hz=found.settings.task(name).max_rate_hz,
                abstain_below=float(task.rule.abstain_below),
            )
            for name, task in found.perception.tasks.items()
        ]
        return ListTasks.Response(tasks=tasks, available=found.available())

    def load_task(request: Any) -> Any:
        name = configured(current()).load(request.pack)
        return LoadTask.Response(success=True, message=f"{name} is running.", task=name)

    def unload_task(request: Any) -> Any:
        configured(current()).unload(request.task)
        return UnloadTask.Response(success=True, message=f"{request.task} is stopped.")

    services.add(ListTasks, "list_tasks", list_tasks)
    services.add(LoadTask, "load_task", load_task)
    services.add(UnloadTask, "unload_task", unload_task)
