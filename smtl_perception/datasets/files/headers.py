"""What an image file's header says, read without decoding a pixel."""

import struct
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from PIL import ExifTags, Image
from PIL.BmpImagePlugin import BmpImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.PpmImagePlugin import PpmImageFile
from PIL.TiffImagePlugin import ImageFileDirectory_v2
from PIL.WebPImagePlugin import WebPImageFile

from smtl_perception.camera.frame import MAX_PIXELS
from smtl_perception.errors import SmtlError

# Image.open would apply a size limit of its own, which only a process-wide setting changes.
_FORMATS = (JpegImageFile, PngImageFile, BmpImageFile, PpmImageFile, WebPImageFile)
_TIFF_HEADER_BYTES = {b"II*\0": 8, b"MM\0*": 8, b"II+\0": 16}
_MAX_BITS_PER_PIXEL = 64
_UNREADABLE = (SyntaxError, OSError, LookupError, TypeError, ValueError, OverflowError, struct.error)


class ImageHeader(NamedTuple):
    """An image's size as it is stored, and the EXIF orientation, 1 to 8, that turns it upright."""

    width: int
    height: int
    orientation: int = 1

    @property
    def upright_size(self) -> tuple[int, int]:
        """Width and height of the image as it is shown."""
        return (self.height, self.width) if self.orientation >= 5 else (self.width, self.height)


def read_header(path: Path, file: IO[bytes]) -> ImageHeader:
    """Read the header of an open image, and refuse an image that is over the limits."""
    start = file.read(16)
    # Phones keep HEIC under a .jpg name too.
    if start[4:8] == b"ftyp":
        raise SmtlError(f"{path}: HEIC and AVIF images cannot be read. Convert them to JPEG or PNG.")
    if start.startswith(b"v/1\x01"):
        raise SmtlError(f"{path}: EXR images cannot be read. Convert them to PNG.")
    try:
        header = _tiff_header(path, file, start) if start[:4] in _TIFF_HEADER_BYTES else _other_header(file)
    except _UNREADABLE as error:
        raise damaged(path) from error
    check_size(path, header.width, header.height)
    return header


def image_header(image: Path) -> ImageHeader:
    """Read an image file's size and orientation."""
    with image.open("rb") as file:
        return read_header(image, file)


def check_size(path: Path, width: int, height: int, what: str = "the image") -> None:
    """Refuse an image that has too many pixels."""
    if width * height > MAX_PIXELS:
        raise SmtlError(
            f"{path}: {what} is {width}x{height}; the limit is {MAX_PIXELS // 10**6} megapixels. "
            "Scale it down."
        )


def damaged(path: Path) -> SmtlError:
    """Return the error for an image that cannot be decoded."""
    return SmtlError(f"{path}: the image is damaged, cut off or of an unknown format. Replace or remove it.")


def _other_header(file: IO[bytes]) -> ImageHeader:
    for image_format in _FORMATS:
        file.seek(0)
        # Pillow's readers raise SyntaxError for another format's file.
        with suppress(SyntaxError):
            image = image_format(file)
            return ImageHeader(*image.size, _orientation(image.info.get("exif", b"")))
    raise ValueError("unknown format")


def _orientation(content: bytes) -> int:
    exif = Image.Exif()
    # A photo with damaged metadata is still usable.
    with suppress(*_UNREADABLE):
        exif.load(content)
        if exif[ExifTags.Base.Orientation] in range(1, 9):
            return int(exif[ExifTags.Base.Orientation])
    return 1


def _tiff_header(path: Path, file: IO[bytes], start: bytes) -> ImageHeader:
    """Read the tags alone, because Pillow does not open every TIFF: float64 depth, for one."""
    tags, names = ImageFileDirectory_v2(start[: _TIFF_HEADER_BYTES[start[:4]]]), ExifTags.Base
    file.seek(tags.next)
    tags.load(file)
    check_size(path, int(tags.get(names.TileWidth, 0)), int(tags.get(names.TileLength, 0)), "a tile")
    bits = max(tags.get(names.BitsPerSample, (1,))) * int(tags.get(names.SamplesPerPixel, 1))
    if bits > _MAX_BITS_PER_PIXEL:
        raise SmtlError(
            f"{path}: a pixel has {bits} bits; the limit is {_MAX_BITS_PER_PIXEL}. "
            "Save colours with 8 or 16 bits, and depth as one channel."
        )
    return ImageHeader(
        int(tags[names.ImageWidth]), int(tags[names.ImageLength]), int(tags.get(names.Orientation, 1))
    )
