"""Start the node, as in: ros2 launch smtl_perception perception.launch.py camera:=zed."""

from ament_index_python import get_package_share_path
from launch import Action, LaunchDescription
from launch_ros.actions import Node

from smtl_perception.ros.launching.arguments import flag
from smtl_perception.ros.launching.description import package_node, scoped_description

CONFIG = get_package_share_path("smtl_perception") / "config"
# The parameters and switches that are given override the parameter file.
PARAMETERS = {
    "tasks": "Packs or folders of packs, as a,b or [a, b]. If empty, the built-in tasks.",
    "camera": "realsense, orbbec, zed, oak or webcam: reads that driver's topics.",
    "provider": "The ONNX Runtime provider, such as cpu or cuda.",
    "boxes": "Where boxes come from: auto, depth, image or detector.",
}
SWITCHES = {
    "use_sim_time": "Whether time comes from /clock.",
    "autostart": "false leaves configuring and activating to a lifecycle manager.",
}
TOPICS = {
    "rgb": "The colour topic, without /compressed. It overrides the camera's.",
    "depth": "The depth topic, aligned to colour, without /compressedDepth. It overrides the camera's.",
    "camera_info": "The colour camera's calibration topic; by default, the one beside the colour topic.",
    "detections": "A detector's vision_msgs/Detection2DArray topic.",
}
OTHERS = {
    "name": "The node's name, with which its topics begin. If empty, perception.",
    "namespace": "The node's namespace.",
    "params_file": "The node's parameters. If empty, config/perception.yaml.",
    "rviz": "true shows the answers in RViz.",
    "fixed_frame": "RViz's fixed frame: any that tf connects to the colour image's. If empty, camera_link.",
}
DEFAULTS = {
    "name": "perception",
    "params_file": str(CONFIG / "perception.yaml"),
    "rviz": "false",
    "fixed_frame": "camera_link",
}


def start(arguments: dict[str, str]) -> list[Action]:
    """Describe the node and RViz, once the arguments are known."""
    given = DEFAULTS | arguments
    switches = {name: flag(name, given[name]) for name in SWITCHES if name in given}
    node = package_node(
        "perception_node",
        given,
        {name: given[name] for name in PARAMETERS if name in given} | switches,
        name=given["name"],
        remappings=[(topic, given[topic]) for topic in TOPICS if topic in given],
    )
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=given.get("namespace"),
        arguments=["-d", str(CONFIG / "perception.rviz"), "-f", given["fixed_frame"]],
        parameters=[{name: value for name, value in switches.items() if name == "use_sim_time"}],
        remappings=[(f"/perception/{view}", f"{given['name']}/{view}") for view in ("annotated", "markers")],
    )
    return [node, rviz] if flag("rviz", given["rviz"]) else [node]


def generate_launch_description() -> LaunchDescription:
    """Describe the arguments and what they start."""
    return scoped_description(PARAMETERS | SWITCHES | TOPICS | OTHERS, start)
