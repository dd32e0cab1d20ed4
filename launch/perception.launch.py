"""Start the node, as in: ros2 launch smtl_perception perception.launch.py camera:=zed."""

from ament_index_python import get_package_share_path
from launch import Action, LaunchDescription
from launch_ros.actions import Node

from smtl_perception.ros.launching.arguments import auto_or_flag, flag, number
from smtl_perception.ros.launching.description import package_node, scoped_description

CONFIG = get_package_share_path("smtl_perception") / "config"
# The parameters and switches that are given override the parameter file.
PARAMETERS = {
    "tasks": "Packs or folders of packs, as a,b or [a, b]. If empty, the built-in tasks.",
    "camera": "realsense, orbbec, zed, oak or webcam: reads that driver's topics.",
    "provider": "The ONNX Runtime provider, such as cpu or cuda.",
    "boxes": "Where boxes come from: auto, depth, image or detector.",
}
OVERRIDES = {
    "rectified": "Whether the colour image is rectified: auto, yes or no.",
    "depth_registered": "Whether depth is aligned to colour: auto, yes or no.",
    "body_frame": "Whether the images' frame has x forward and z up: auto, yes or no.",
}
NUMBERS = {
    "depth_unit_m": "Metres per depth value, if not millimetres (16-bit) or metres (float).",
    "camera_roll_deg": "How far the camera is rolled, clockwise as seen from behind. It overrides tf.",
}
SWITCHES = {
    "use_sim_time": "Whether time comes from /clock.",
    "autostart": "false leaves configuring and activating to a lifecycle manager.",
}
TOPICS = {
    "rgb": "The colour topic, without /compressed. It overrides the camera's.",
    "depth": "The depth topic, without /compressedDepth. It overrides the camera's.",
    "camera_info": "The colour camera's calibration topic; by default, the one beside the colour topic.",
    "depth_camera_info": "The depth camera's calibration topic; by default, the one beside the depth topic.",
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
    overrides = {name: auto_or_flag(name, given[name]) for name in OVERRIDES if name in given}
    numbers = {name: number(given[name]) for name in NUMBERS if name in given}
    node = package_node(
        "perception_node",
        given,
        {name: given[name] for name in PARAMETERS if name in given} | switches | overrides | numbers,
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
    return scoped_description(PARAMETERS | OVERRIDES | NUMBERS | SWITCHES | TOPICS | OTHERS, start)
