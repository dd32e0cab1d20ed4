import shutil
from collections import defaultdict
from contextlib import closing

import pytest

from smtl_perception import Perception
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.runtime.trunk import Trunk
from smtl_perception.teaching.teacher import Teacher


@pytest.fixture(scope="session")
def trunk(backbone):
    return Trunk(backbone)


@pytest.fixture(scope="session")
def samples_by_object(flat):
    """Each rendered object's samples, the best-seen objects first."""
    by_label = defaultdict(list)
    for sample in read_dataset(flat / "objects"):
        by_label[sample.label].append(sample)
    return sorted(by_label.values(), key=lambda own: -sum(s.box[2] - s.box[0] for s in own))


@pytest.fixture(scope="session")
def teach():
    def teach(teacher, samples, label=None, task="things", kind="objects"):
        with teacher.show(task, samples[0].label if label is None else label, kind) as showing:
            for sample in samples:
                showing.add(sample.load(), sample.box)
            return showing.finish()

    return teach


@pytest.fixture(scope="session")
def ask(trunk):
    def ask(pack, samples):
        with closing(Perception({}, trunk, threads=1)) as perception:
            perception.put("task", perception.prepare(pack))
            answers = [
                perception.process(s.load().rgb, s.load().depth_m, boxes=s.box and [s.box]).tasks["task"]
                for s in samples
            ]
        return [answer.objects[0] if answer.kind == "objects" else answer for answer in answers]

    return ask


@pytest.fixture(scope="session")
def two_objects(tmp_path_factory, trunk, samples_by_object, teach):
    folder = tmp_path_factory.mktemp("taught")
    for own in samples_by_object[:2]:
        teach(Teacher(folder, trunk), own[:12:2])
    return folder


@pytest.fixture
def teacher(two_objects, trunk, tmp_path):
    """A teacher whose task `things` knows two objects."""
    return Teacher(shutil.copytree(two_objects, tmp_path / "tasks"), trunk)


@pytest.fixture(scope="session")
def contents():
    """Everything below a folder."""
    return lambda folder: {
        path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")
    }
