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
_SENSOR_WHITES = (2**10 - 1, 2**12 - 1, 2**14 - 1)
_UNREADABLE = (SyntaxError, OSError, LookupError, TypeError, ValueError, OverflowError, struct.error)


class ImageHeader(NamedTuple):
    """An image's size as it is stored, and the EXIF orientation, 1 to 8, that turns it upright.

    `white` is the decoded value of full brightness, where the file states it. `padding_bits` is how far
    OpenCV shifts a TIFF of 10, 12 or 14 bits to fill 16.
    """

    width: int
    height: int
    orientation: int = 1
    white: int | None = None
    padding_bits: int = 0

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
            white = _maxval(image) if isinstance(image, PpmImageFile) else None
            return ImageHeader(*image.size, _orientation(image.info.get("exif", b"")), white)
    raise ValueError("unknown format")


def _maxval(image: PpmImageFile) -> int | None:
    """Return a PNM's maxval, unless OpenCV scales by it, as it does for plain text of 8 bits."""
    decoder, _, _, arguments = image.tile[0]
    if not isinstance(arguments, tuple) or decoder == "raw":
        return None
    maxval = int(arguments[-1])
    # Programs write 65535 for any 16-bit array, so it says nothing about the bits that are used.
    return None if maxval == 2**16 - 1 or (decoder == "ppm_plain" and maxval < 2**8) else maxval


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
    sample_bits = max(tags.get(names.BitsPerSample, (1,)))
    bits = sample_bits * int(tags.get(names.SamplesPerPixel, 1))
    if bits > _MAX_BITS_PER_PIXEL:
        raise SmtlError(
            f"{path}: a pixel has {bits} bits; the limit is {_MAX_BITS_PER_PIXEL}. "
            "Save colours with 8 or 16 bits, and depth as one channel."
        )
    size = int(tags[names.ImageWidth]), int(tags[names.ImageLength])
    orientation = int(tags.get(names.Orientation, 1))
    if 8 < sample_bits < 16:
        return ImageHeader(*size, orientation, (2**sample_bits - 1) << 16 - sample_bits, 16 - sample_bits)
    # Cameras state their bits in MaxSampleValue. Other programs put the brightest pixel's value there.
    largest = max(tags.get(names.MaxSampleValue, (0,)))
    return ImageHeader(
        *size, orientation, largest if sample_bits == 16 and largest in _SENSOR_WHITES else None
    )
