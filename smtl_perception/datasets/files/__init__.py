"""Reading users' files, whatever their layout.

`spelling` normalises labels, `paths` finds files named on another system, and `listing` lists folders.
`text` reads text, JSON and YAML, and `table` reads CSV. `headers` checks an image's size, `storage` decodes
its pixels, and `archives` does so inside a TAR file. `calibration` reads a ROS calibration file.
"""

from smtl_perception.datasets.files.listing import files_of, subfolders_of
from smtl_perception.datasets.files.paths import Paths
from smtl_perception.datasets.files.spelling import normal_text
from smtl_perception.datasets.files.table import read_table
from smtl_perception.datasets.files.text import read_json, read_yaml

__all__ = ["Paths", "files_of", "normal_text", "read_json", "read_table", "read_yaml", "subfolders_of"]
