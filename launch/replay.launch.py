"""Play data into the node, as in: ros2 launch smtl_perception replay.launch.py source:=BAG out:=A.jsonl."""

from launch import LaunchDescription

from smtl_perception.ros.launching.description import job_description

OPTIONS = """source tasks out score rate loop boxes max_objects split symmetry fps
precision provider threads namespace node_params force rgb_topic depth_topic camera_info_topic
depth_camera_info_topic calibration pairing_slop_s depth_unit_m rectified depth_registered body_frame
camera_roll_deg fixed_frame colour_bits"""


def generate_launch_description() -> LaunchDescription:
    """Describe the arguments and the node, which starts the perception node and ends with the data."""
    return job_description("replay_node", "smtl replay", OPTIONS.split())
