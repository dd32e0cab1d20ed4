"""Run a benchmark, as in: ros2 launch smtl_perception benchmark.launch.py grid:=GRID.yaml out:=DIR."""

from launch import LaunchDescription

from smtl_perception.ros.launching.description import job_description

OPTIONS = """benchmark grid out data scheduler contest easy hard test validation exclude method input seed fps
precision threads packs peer_epochs rounds accuracy force"""


def generate_launch_description() -> LaunchDescription:
    """Describe the arguments and the node."""
    return job_description("benchmark_node", "smtl benchmark NAME", OPTIONS.split())
