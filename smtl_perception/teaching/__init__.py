"""Teaching a task by showing it things, with no torch. Start at `teacher.Teacher`.

- `showing`: recording one label, and choosing the frames to keep.
- `frame_store`, `table_writer`: the taught frames on disk, and their `labels.csv`.
- `update`, `packs`: changing the frames and the pack together, and fitting that pack.
"""

from smtl_perception.teaching.showing import Showing
from smtl_perception.teaching.teacher import Teacher

__all__ = ["Showing", "Teacher"]
