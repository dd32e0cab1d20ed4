"""Start the perception node on a camera's topics."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution, PythonExpression
from launch_ros.actions import Node, SetParameter, SetParametersFromFile
from launch_ros.substitutions import FindPackageShare

DEFAULT_PARAMETERS = PathJoinSubstitution([FindPackageShare("smtl_perception"), "config", "perception.yaml"])
ARGUMENTS = {
    "tasks": ("", "Packs or folders of packs, separated by commas. Overrides the parameter file."),
    "rgb": ("rgb", "The colour topic, without /compressed."),
    "depth": ("depth", "The depth topic, aligned to colour, without /compressedDepth."),
    "camera_info": ("camera_info", "The colour camera's calibration topic."),
    "namespace": ("", "The node's namespace."),
    "params_file": (DEFAULT_PARAMETERS, "The node's parameters."),
}


def generate_launch_description() -> LaunchDescription:
    """Describe the arguments and the node."""
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    tasks = LaunchConfiguration("tasks")
    # Humble has no NotEqualsSubstitution, and later releases deprecate what it has instead.
    tasks_given = IfCondition(PythonExpression(["len(r''' ", tasks, " ''') > 2"]))
    node = Node(
        package="smtl_perception",
        executable="perception_node",
        namespace=LaunchConfiguration("namespace"),
        remappings=[(topic, LaunchConfiguration(topic)) for topic in ("rgb", "depth", "camera_info")],
        output="screen",
    )
    parameters = [
        SetParametersFromFile(LaunchConfiguration("params_file")),
        SetParameter("tasks", tasks, condition=tasks_given),
    ]
    return LaunchDescription([*arguments, GroupAction([*parameters, node])])
