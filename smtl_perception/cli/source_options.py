"""The options that describe a camera and a bag's topics, for every command that reads frames."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from smtl_perception.datasets.options import SourceOptions

# ROS reads a parameter's yes and no as booleans.
_BOOLEANS = {"true": "yes", "false": "no"}


def _option(text: str, default: str | bool = False, **settings: Any) -> Any:
    return typer.Option(help=text, show_default=default, rich_help_panel="Camera", **settings)


def _override(text: str) -> Any:
    return _option(text, "auto", metavar="auto|yes|no", parser=lambda word: _BOOLEANS.get(word.lower(), word))


def _source_options(
    *,
    rgb_topic: Annotated[str | None, _option("The colour topic, in a bag with several.")] = None,
    depth_topic: Annotated[
        str | None, _option("The depth topic, in a bag with several; '' for none.")
    ] = None,
    camera_info_topic: Annotated[str | None, _option("The colour's camera_info topic; '' for none.")] = None,
    depth_camera_info_topic: Annotated[
        str | None, _option("The depth's camera_info topic; '' for none.")
    ] = None,
    calibration: Annotated[
        Path | None,
        _option(
            "A ROS calibration .yaml, in place of the source's own calibration.", exists=True, dir_okay=False
        ),
    ] = None,
    pairing_slop_s: Annotated[
        float | None, _option("How far apart the stamps of colour and its depth may be.", "0.02")
    ] = None,
    depth_unit_m: Annotated[
        float | None, _option("Metres per depth value, such as 0.0001.", "the source's")
    ] = None,
    colour_bits: Annotated[int | None, _option("How many bits 16-bit colour uses.", "worked out")] = None,
    rectified: Annotated[
        str | None, _override("Whether colour is rectified. auto goes by its topic.")
    ] = None,
    depth_registered: Annotated[
        str | None, _override("Whether a bag's depth is aligned to its colour.")
    ] = None,
    body_frame: Annotated[str | None, _override("Whether a bag's frame_id has x forward and z up.")] = None,
    camera_roll_deg: Annotated[
        float | None, _option("The camera's roll, clockwise as seen from behind.", "from tf or depth")
    ] = None,
    fixed_frame: Annotated[str | None, _option("A frame in a bag's tf whose z points up.")] = None,
) -> "SourceOptions":
    """Gather the options. Each has the name of its field, whose default holds where it is None."""
    given: dict[str, Any] = {name: value for name, value in locals().items() if value is not None}

    from smtl_perception.camera.options import CameraOptions
    from smtl_perception.datasets.options import SourceOptions

    camera = {name: given.pop(name) for name in inspect.signature(CameraOptions).parameters if name in given}
    return SourceOptions(CameraOptions(**camera), **given)


def with_source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these options, which it receives together as its parameter `source_options`."""
    shared = inspect.signature(_source_options).parameters
    own = [x for x in inspect.signature(command).parameters.values() if x.name != "source_options"]
    parameters = [*own, *shared.values()]

    @wraps(command)
    def run(**values: Any) -> None:
        source_options = _source_options(**{name: values.pop(name) for name in shared})
        command(**values, source_options=source_options)

    # Typer reads a command's options from these two.
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
