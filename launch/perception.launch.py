"""Start the node, as in: ros2 launch smtl_perception perception.launch.py camera:=zed."""

from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from smtl_perception.ros.job_launch import pass_failure_on

CONFIG = PathJoinSubstitution([FindPackageShare("smtl_perception"), "config"])
# Those that are given override the parameter file.
PARAMETERS = {
    "tasks": (None, "Packs or folders of packs, separated by commas. If empty, the built-in tasks."),
    "camera": (str, "realsense, orbbec, zed, oak or webcam: reads that driver's topics."),
    "provider": (str, "The ONNX Runtime provider, such as cpu or cuda."),
    "boxes": (str, "Where boxes come from: auto, depth, image or detector."),
    "use_sim_time": (bool, "Whether time comes from /clock."),
    "autostart": (bool, "false leaves configuring and activating to a lifecycle manager."),
}
TOPICS = {
    "rgb": "The colour topic, without /compressed. It overrides the camera's.",
    "depth": "The depth topic, aligned to colour, without /compressedDepth. It overrides the camera's.",
    "camera_info": "The colour camera's calibration topic; by default, the one beside the colour topic.",
    "detections": "A detector's vision_msgs/Detection2DArray topic.",
}
OTHERS = {
    "name": ("perception", "The node's name, with which its topics begin."),
    "namespace": ("", "The node's namespace."),
    "params_file": (PathJoinSubstitution([CONFIG, "perception.yaml"]), "The node's parameters."),
    "rviz": ("false", "Whether to show the answers in RViz."),
    "fixed_frame": ("camera_link", "RViz's fixed frame: any that tf connects to the colour image's."),
}


def start(context: Any) -> list[Node]:
    """Describe the node and RViz, once the arguments are known."""
    given = {name: value for name, value in context.launch_configurations.items() if value}
    values = {
        name: ParameterValue(LaunchConfiguration(name), value_type=value_type)
        for name, (value_type, _) in PARAMETERS.items()
        if name in given
    }
    node = Node(
        package="smtl_perception",
        executable="perception_node",
        name=given["name"],
        namespace=given.get("namespace"),
        parameters=[given["params_file"], values],
        remappings=[(topic, given[topic]) for topic in TOPICS if topic in given],
        output="screen",
        on_exit=pass_failure_on,
    )
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=given.get("namespace"),
        arguments=["-d", PathJoinSubstitution([CONFIG, "perception.rviz"]), "-f", given["fixed_frame"]],
        parameters=[{name: value for name, value in values.items() if name == "use_sim_time"}],
        remappings=[(f"/perception/{view}", f"{given['name']}/{view}") for view in ("annotated", "markers")],
        condition=IfCondition(LaunchConfiguration("rviz")),
    )
    return [node, rviz]


def generate_launch_description() -> LaunchDescription:
    """Describe the arguments and what they start."""
    arguments = {name: ("", text) for name, (_, text) in PARAMETERS.items()}
    arguments |= {name: ("", text) for name, text in TOPICS.items()} | OTHERS
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
