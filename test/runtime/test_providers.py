import pytest

from smtl_perception import Perception, SmtlError
from smtl_perception.model.methods.base import Method
from smtl_perception.onnx_sessions import CPU, open_session, usable_provider
from smtl_perception.runtime.engines.onnx.graph import Graph
from smtl_perception.runtime.engines.onnx.precision import usable_precision

# Android's, so no build that runs these tests has it.
ABSENT = "NnapiExecutionProvider"


@pytest.mark.parametrize("name", ["cpu", "CPU", " cpu", CPU])
def test_a_provider_has_a_short_name_and_a_full_one(name):
    assert usable_provider(name) == CPU


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("nnapi", "This build"),
        (ABSENT, "This build"),
        ("gpu", "no provider"),
        ("", "no provider"),
        ("azure", "runs nothing"),
    ],
)
def test_a_provider_that_cannot_run_here_is_refused_with_those_that_can(name, cause):
    with pytest.raises(SmtlError, match=f"{cause}.*one of: .*cpu"):
        Perception.load([], provider=name)


def test_the_precision_suits_the_provider():
    assert (usable_precision("auto"), usable_precision("auto", ABSENT)) == ("int8", "fp32")
    with pytest.raises(SmtlError, match="Choose auto or fp32"):
        usable_precision("int8", ABSENT)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_provider_that_fails_to_start_never_leaves_the_work_to_the_processor(backbone):
    model = Graph(Method().fold(["stem"], backbone)).build(["stem"])
    with pytest.raises(SmtlError, match=f"{ABSENT}.*choose the provider cpu"):
        open_session(model, ABSENT)
