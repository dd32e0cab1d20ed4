"""Train a task, as in: ros2 launch smtl_perception train.launch.py kind:=place data:=DIR out:=PACK."""

from launch import LaunchDescription

from smtl_perception.ros.launching.description import job_description

OPTIONS = """kind data out method input recipe exclude validation epochs size seed device split symmetry
adam_rate sgd_rate batch force rgb_topic depth_topic camera_info_topic
depth_camera_info_topic calibration pairing_slop_s depth_unit_m rectified depth_registered body_frame
camera_roll_deg fixed_frame colour_bits"""


def generate_launch_description() -> LaunchDescription:
    """Describe the arguments and the node."""
    return job_description("train_node", "smtl train", OPTIONS.split())
