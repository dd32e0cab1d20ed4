"""Why the node is silent, or running without one of its inputs."""

from __future__ import annotations

from typing import NamedTuple


class InputState(NamedTuple):
    """An input over the latest interval. `offers` says for each publisher whether it is reliable."""

    name: str
    topic: str
    reliable: bool
    offers: list[bool]
    received: int
    last_stamp_s: float | None
    similar_topics: list[str]
    just_appeared: bool


def diagnose(inputs: dict[str, InputState], paired: int, interval_s: float, slop_s: float) -> dict[str, str]:
    """Explain each problem of an interval, under a key that stays the same while its cause does."""
    colour, depth, info = inputs["rgb"], inputs.get("depth"), inputs.get("camera_info")
    problems = {}
    silent = [(colour, "No answers")] if not colour.received else []
    if depth and not depth.received:
        silent.append((depth, "Tasks that need depth say no_data"))
    # Some drivers send their calibration only once.
    if info and info.last_stamp_s is None and colour.received:
        silent.append((info, "Positions use a guessed focal length"))
    for state, effect in silent:
        if not state.just_appeared:
            problems[f"{state.name} {state.offers}"] = f"{effect}: {_why_silent(state)}"
    if depth and depth.received and colour.received and not paired:
        offset_s = (depth.last_stamp_s or 0.0) - (colour.last_stamp_s or 0.0)
        problems["pairing"] = (
            f"Tasks that need depth say no_data: {colour.topic} ({colour.received / interval_s:.1f} Hz) and "
            f"{depth.topic} ({depth.received / interval_s:.1f} Hz) never pair. The latest depth is stamped "
            f"{offset_s:+.3f} s from the latest colour, and pairing_slop_s is {slop_s:g}. Synchronise the "
            "streams in the driver, or raise pairing_slop_s (pairing_wait_s, if depth only arrives late)."
        )
    return problems


def _why_silent(state: InputState) -> str:
    if not state.offers:
        others = f" These are published: {', '.join(state.similar_topics)}." if state.similar_topics else ""
        check = (
            "ROS_DOMAIN_ID" if state.name == "camera_info" else f"ROS_DOMAIN_ID and {state.name}_transport"
        )
        return (
            f"{state.topic} has no publisher.{others} Start the camera, or remap with {state.name}:=TOPIC; "
            f"check {check}."
        )
    if state.reliable and not any(state.offers):
        return (
            f"{state.topic} is published best-effort, and this subscription is reliable, so their QoS do not "
            "match. Set the parameter reliability to auto."
        )
    qos = "reliable" if all(state.offers) else "best-effort"
    fix = "Check the driver" + ("." if state.reliable else ", and give it config/fastdds_shared_memory.xml.")
    return f"{state.topic} has {len(state.offers)} {qos} publisher(s), but nothing arrives. {fix}"
