"""Finding the topics of one camera in a bag."""

import logging
from itertools import islice
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from smtl_perception.camera.calibration import CameraInfo
from smtl_perception.camera.decoding import is_depth
from smtl_perception.camera.infrared import is_infrared_name
from smtl_perception.camera.messages import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, RECENT_INFOS
from smtl_perception.camera.transforms import TF_MESSAGE
from smtl_perception.datasets.bags.files import Bag
from smtl_perception.datasets.options import AS_RECORDED, SourceOptions
from smtl_perception.errors import SmtlError

_TF_TYPES = (TF_MESSAGE, "tf/msg/tfMessage")
_log = logging.getLogger(__name__)


class CameraTopics(NamedTuple):
    """A camera's topics. One that the bag lacks has an empty name."""

    rgb: str
    depth: str
    camera_info: str
    depth_camera_info: str


def camera_topics(bag: Bag, options: SourceOptions = AS_RECORDED) -> CameraTopics:
    """Check the topics that are given, and find the others."""
    images = _of_type(bag, "images", (IMAGE, COMPRESSED_IMAGE), options.rgb_topic, options.depth_topic)
    info_topic, depth_info_topic = options.camera_info_topic, options.depth_camera_info_topic
    infos = {
        x: first_infos(bag, x)
        for x in _of_type(bag, "camera_info", (CAMERA_INFO,), info_topic, depth_info_topic)
    }
    rgb_topic, depth_topic = _image_topics(bag, images, options.rgb_topic, options.depth_topic)
    colour = bag.first(rgb_topic)
    if info_topic is None:
        info_topic = _agreed(bag, _best_infos(infos, rgb_topic, colour), infos, "--camera-info-topic")
    if depth_info_topic is None:
        depth = bag.first_or_none(depth_topic)
        best = _best_infos(infos, depth_topic, depth) if depth else []
        # Depth that has no calibration of its own shares the colour's.
        own = [] if info_topic in best else best
        depth_info_topic = _agreed(bag, own, infos, "--depth-camera-info-topic")
    return CameraTopics(rgb_topic, depth_topic, info_topic, depth_info_topic)


def first_infos(bag: Bag, topic: str) -> list[Any]:
    """Return the first CameraInfo of each sensor that publishes on a topic from its start."""
    firsts: dict[str, Any] = {}
    for _, _, info in islice(bag.messages([topic]), RECENT_INFOS):
        firsts.setdefault(info.header.frame_id, info)
    return list(firsts.values())


def tf_topics(bag: Bag, rgb_topic: str, name: str) -> list[str]:
    """List the topics called `tf` or `tf_static` at the root or in a namespace that the camera is in."""
    topics = (str(namespace / name) for namespace in PurePosixPath("/", rgb_topic).parents)
    return [topic for topic in topics if bag.types.get(topic) in _TF_TYPES]


def _of_type(bag: Bag, content: str, types: tuple[str, ...], *given: str | None) -> list[str]:
    topics = sorted(topic for topic, kind in bag.types.items() if kind in types)
    for topic in given:
        if topic and topic not in topics:
            raise SmtlError(f"{bag.path} has no {content} on {topic}. It has: {', '.join(topics) or 'none'}.")
    return topics


def _image_topics(
    bag: Bag, images: list[str], rgb_topic: str | None, depth_topic: str | None
) -> tuple[str, str]:
    # A compressed copy of a raw stream is not another camera.
    streams = [
        topic
        for topic in images
        if not (bag.types[topic] == COMPRESSED_IMAGE and topic.rpartition("/")[0] in images)
    ]
    firsts = {topic: first for topic in streams if (first := bag.first_or_none(topic))}
    colours = [topic for topic in firsts if not is_depth(firsts[topic]) and topic != depth_topic]
    if not rgb_topic and not colours:
        listed = ", ".join(f"{topic} ({kind})" for topic, kind in bag.types.items())
        raise SmtlError(
            f"{bag.path} has no colour images. Record a topic of {IMAGE}, or name a 16-bit grey one with "
            f"--rgb-topic; it has: {listed}."
        )
    # A recording of all of one camera's topics also has its infrared images and its unaligned depth.
    rgb_topic = rgb_topic or _only(bag, [x for x in colours if not is_infrared_name(x)] or colours, "colour")
    depths = [x for x in firsts if x != rgb_topic and is_depth(firsts[x]) and not is_infrared_name(x)]
    colour = firsts.get(rgb_topic) or bag.first(rgb_topic)
    aligned = [x for x in depths if _frame_id(firsts[x]) == _frame_id(colour)]
    return rgb_topic, _only(bag, aligned or depths, "depth") if depth_topic is None else depth_topic


def _only(bag: Bag, topics: list[str], stream: str) -> str:
    if len(topics) > 1:
        option = "--depth-topic" if stream == "depth" else "--rgb-topic"
        raise SmtlError(
            f"{bag.path} has several {stream} topics. Name one with {option}: {', '.join(topics)}."
        )
    return topics[0] if topics else ""


def _best_infos(infos: dict[str, list[Any]], image_topic: str, image: Any) -> list[str]:
    """List the CameraInfo topics that fit an image best: by frame_id, then by nearness of their names."""
    namespaces = {PurePosixPath(image_topic), *PurePosixPath(image_topic).parents}

    def fit(topic: str) -> tuple[bool, int, bool]:
        path = PurePosixPath(topic)
        has_frame = any(_frame_id(info) == _frame_id(image) for info in infos[topic])
        return has_frame, len(namespaces & {*path.parents}), path.parent in namespaces

    fits = {topic: fit(topic) for topic in infos if infos[topic]}
    return [topic for topic in fits if fits[topic] == max(fits.values())]


def _agreed(bag: Bag, topics: list[str], infos: dict[str, list[Any]], option: str) -> str:
    """Return one of the topics if all hold the same calibration."""
    if len({CameraInfo.of(infos[topic][0]) for topic in topics}) > 1:
        _log.warning(
            "%s: several camera_info topics fit equally well but differ, so none is used. "
            "Name one with %s: %s.",
            *(bag.path, option, ", ".join(topics)),
        )
        return ""
    return topics[0] if topics else ""


def _frame_id(message: Any) -> str:
    return str(message.header.frame_id.lstrip("/"))
