"""Why the node is silent, or running without one of its inputs."""

from collections.abc import Sequence
from typing import NamedTuple

from smtl_perception.ros.cameras import CAMERAS
from smtl_perception.ros.settings import Settings

_FUTURE_S = 1.0
# Losing more of a camera's images than this is worth a warning.
_TOLERATED_LOSS_SHARE, _TOLERATED_LOSSES = 0.1, 2


class InputState(NamedTuple):
    """An input. `offers` says whether each publisher is reliable, and `lost` counts what never arrived."""

    name: str
    topic: str
    reliable: bool
    offers: list[bool]
    received: int
    last_stamp_s: float | None
    similar_topics: list[str]
    just_appeared: bool
    lost: int = 0


class InputInterval(NamedTuple):
    """What the inputs did over the latest `length_s`. `now_s` is the node's clock, simulated or not."""

    inputs: dict[str, InputState]
    length_s: float
    now_s: float
    paired: int = 0
    matched: int = 0
    frozen: bool = False
    frame_id: str | None = None
    ignored_cameras: Sequence[str] = ()
    # The frame_id of detections that were left out as another camera's.
    other_detector: str | None = None

    def rate_hz(self, name: str) -> float:
        """Return how often an input's messages came."""
        return self.inputs[name].received / self.length_s

    def offset_s(self, name: str) -> float:
        """Return how far an input's latest stamp is ahead of colour's."""
        return (self.inputs[name].last_stamp_s or 0.0) - (self.inputs["rgb"].last_stamp_s or 0.0)


def diagnose(interval: InputInterval, settings: Settings) -> dict[str, str]:
    """Explain each problem of an interval, under a key that stays the same while its cause does."""
    problems = {
        f"{state.name} {state.offers}": f"{effect}: {_why_silent(state, settings)}"
        for state, effect in _silent(interval.inputs, settings)
        if not state.just_appeared
    }
    if interval.inputs["rgb"].received:
        problems |= _unpaired(interval, settings) | _odd_stamps(interval) | _other_cameras(interval)
    return problems | _losses(interval)


def _losses(interval: InputInterval) -> dict[str, str]:
    problems = {}
    for state in interval.inputs.values():
        sent = state.lost + state.received
        if state.lost > max(_TOLERATED_LOSSES, _TOLERATED_LOSS_SHARE * sent):
            reliable = "" if state.reliable else "publish and subscribe reliably, "
            problems[f"{state.name} lost"] = (
                f"{state.lost} of {sent} images on {state.topic} were lost in transport. On one machine, "
                "start the camera's driver with the Fast DDS profile config/fastdds_shared_memory.xml. "
                f"Otherwise {reliable}use the compressed topic, or lower the camera's size or rate."
            )
    return problems


def _other_cameras(interval: InputInterval) -> dict[str, str]:
    if not interval.ignored_cameras:
        return {}
    others = ", ".join(map(repr, interval.ignored_cameras))
    return {
        "cameras": f"{len(interval.ignored_cameras) + 1} cameras publish on {interval.inputs['rgb'].topic}. "
        f"Only the frame_id {interval.frame_id!r} is answered, and not {others}. Give each camera its own "
        "topics and its own node."
    }


def _silent(inputs: dict[str, InputState], settings: Settings) -> list[tuple[InputState, str]]:
    colour, depth, info, boxes = (inputs["rgb"], *map(inputs.get, ("depth", "camera_info", "detections")))
    silent = [(colour, "No answers")] if not colour.received else []
    if depth and not depth.received:
        silent.append((depth, "Tasks that need depth say no_data, and objects get no position"))
    # Some drivers send their calibration only once.
    if info and info.last_stamp_s is None and depth and depth.received:
        silent.append((info, "Objects get no position"))
    if boxes and not boxes.received and settings.boxes == "detector":
        silent.append((boxes, "Tasks that need boxes say no_data"))
    return silent


def _unpaired(interval: InputInterval, settings: Settings) -> dict[str, str]:
    def never(name: str, count: int) -> str:
        colour, other = interval.inputs["rgb"], interval.inputs.get(name)
        if count or not other or not other.received or other.just_appeared:
            return ""
        return (
            f"{colour.topic} ({interval.rate_hz('rgb'):.1f} Hz) and {other.topic} "
            f"({interval.rate_hz(name):.1f} Hz) never pair. The latest stamps differ by "
            f"{interval.offset_s(name):+.3f} s"
        )

    problems = {}
    if facts := never("depth", interval.paired):
        problems["pairing"] = (
            f"Tasks that need depth say no_data: {facts}, and pairing_slop_s is {settings.pairing_slop_s:g}. "
            "Synchronise the streams in the driver, or raise pairing_slop_s (pairing_wait_s, if depth only "
            "arrives late)."
        )
    if interval.other_detector:
        problems["other detector"] = (
            f"The detector's boxes with the frame_id {interval.other_detector!r} are not used, as the colour "
            f"image's is {interval.frame_id!r}. Run the detector on this camera, and make it copy the "
            "image's header."
        )
    elif facts := never("detections", interval.matched):
        problems["matching"] = (
            f"The detector is not used: {facts}. It must copy the colour image's header; if it does, raise "
            "detector_wait_s."
        )
    return problems


def _odd_stamps(interval: InputInterval) -> dict[str, str]:
    colour = interval.inputs["rgb"]
    stamp_s = colour.last_stamp_s or 0.0
    if interval.frozen:
        cause = "are zero" if stamp_s == 0 else f"are frozen at {stamp_s:.3f}"
        effect = "Nothing is smoothed, and tf cannot place the answers. Make the driver stamp its images."
    elif interval.now_s == 0:
        cause = "cannot be checked"
        effect = "use_sim_time is set, but nothing comes on /clock. Publish it, or unset use_sim_time."
    elif stamp_s - interval.now_s > _FUTURE_S:
        cause = f"are {stamp_s - interval.now_s:.1f} s in the future"
        effect = "Synchronise the machines' clocks, or give every node the same use_sim_time."
    else:
        return {}
    return {effect: f"Answers go on, but the stamps on {colour.topic} {cause}. {effect}"}


def _why_silent(state: InputState, settings: Settings) -> str:
    if not state.offers:
        others = f" These are published: {', '.join(state.similar_topics)}." if state.similar_topics else ""
        return f"{state.topic} has no publisher.{others} {_how_to_publish(state.name, settings)}"
    if state.reliable and not any(state.offers):
        return (
            f"{state.topic} is published best-effort, and this subscription is reliable, so their QoS do not "
            "match. Set the parameter reliability to auto."
        )
    qos = "reliable" if all(state.offers) else "best-effort"
    fix = "Check the driver" + ("." if state.reliable else ", and give it config/fastdds_shared_memory.xml.")
    return f"{state.topic} has {len(state.offers)} {qos} publisher(s), but nothing arrives. {fix}"


def _how_to_publish(name: str, settings: Settings) -> str:
    start, preset = "the detector" if name == "detections" else "the camera", CAMERAS[settings.camera]
    if switch := {"rgb": preset.rgb_switch, "depth": preset.depth_switch}.get(name):
        start += f" with {switch}"
    check = {
        "rgb": "ROS_DOMAIN_ID, camera and rgb_transport.",
        "depth": "ROS_DOMAIN_ID and depth_transport, which is none for a camera without depth.",
    }
    return f"Start {start}, or remap with {name}:=TOPIC; check {check.get(name, 'ROS_DOMAIN_ID.')}"
