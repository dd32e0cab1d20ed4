from dataclasses import replace

import pytest

from smtl_perception import Perception
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.model.inputs import Tap
from smtl_perception.scoring.evaluation import evaluate
from smtl_perception.tasks import KINDS
from smtl_perception.tasks.augmentation import Augmentation
from smtl_perception.tasks.base import Kind, LinearHead
from smtl_perception.tasks.objects import OBJECTS, ObjectsRule
from smtl_perception.tasks.recipes import FastRecipe, PaperRecipe, cropped_input, paper_input
from smtl_perception.teaching.teacher import Teacher
from smtl_perception.training.job import train
from smtl_perception.training.options import Options

MATERIAL = Kind(
    "material",
    LinearHead,
    ObjectsRule,
    fast=FastRecipe(
        method="lora",
        streams=cropped_input([Tap("layer2")], [Tap("layer2")]),
        augmentation=(Augmentation(mirror=True),),
        views=2,
        epochs=1,
        adam_rate=1e-3,
    ),
    paper=PaperRecipe("head", paper_input(), epochs=1, adam_rate=1e-4, random_crop=True, mirror=True),
    per_box=True,
)


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_a_new_kind_is_one_entry(monkeypatch, subset, tmp_path, recipe):
    monkeypatch.setitem(KINDS, MATERIAL.name, MATERIAL)
    data, path = subset("objects", slice(30), drop=["split", "group"]), tmp_path / "stuff.safetensors"
    pack = train("material", data, Options(recipe=recipe, input="rgb", size=32))
    path.write_bytes(pack.to_bytes())
    assert pack.header.method == MATERIAL.recipe(recipe).method

    report = evaluate(path, data)
    assert (report["kind"], report["samples"], report["no_data"]) == ("material", 30, 0)
    # One epoch of the paper's recipe is a single step, which promises no accuracy.
    assert recipe == "paper" or report["accuracy"] > 0.8

    sample = read_dataset(data)[0]
    answer = Perception.load([path]).process(sample.load().rgb, boxes=[sample.box]).tasks["stuff"]
    assert answer.kind == "material"
    assert answer.objects[0].label in pack.header.labels


def test_a_new_kind_that_says_how_to_show_it_can_be_taught(monkeypatch, flat, tmp_path):
    monkeypatch.setitem(KINDS, "tools", replace(OBJECTS, name="tools"))
    sample = read_dataset(flat / "objects")[0]
    with Teacher(tmp_path).show("mine", "hammer", "tools") as showing:
        showing.add(sample.load(), sample.box)
        path = showing.finish()
    answer = Perception.load([path]).process(sample.load().rgb, boxes=[sample.box]).tasks["mine"]
    assert (answer.kind, answer.objects[0].status, answer.objects[0].label) == ("tools", "known", "hammer")
