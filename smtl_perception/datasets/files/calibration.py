"""A camera's calibration, in the YAML that ROS's `camera_calibration_parsers` reads and writes."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import msgspec

from smtl_perception.camera.calibration import CameraInfo
from smtl_perception.datasets.files.text import read_yaml
from smtl_perception.errors import SmtlError

_Pixels = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]


class _Roi(msgspec.Struct):
    x_offset: _Pixels = 0
    y_offset: _Pixels = 0
    width: _Pixels = 0
    height: _Pixels = 0


class _Readout(msgspec.Struct):
    """The optional fields that say which of the sensor's pixels make the image."""

    binning_x: _Pixels = 0
    binning_y: _Pixels = 0
    roi: _Roi = msgspec.field(default_factory=_Roi)


def read_calibration(path: Path) -> CameraInfo:
    """Read a calibration file."""
    fields = read_yaml(path)
    try:
        info, readout = CameraInfo.from_yaml(fields), msgspec.convert(fields, _Readout, strict=False)
    except (SmtlError, msgspec.ValidationError) as error:
        raise SmtlError(f"{path} cannot be used. {error}") from error
    # A file that was cut off or misspelt would otherwise describe a lens without distortion.
    if not info.d:
        raise SmtlError(f"{path} has no distortion_coefficients. Give zeros if the lens does not distort.")
    roi = readout.roi.x_offset, readout.roi.y_offset, readout.roi.width, readout.roi.height
    return replace(info, binning=(readout.binning_x or 1, readout.binning_y or 1), roi=roi)
