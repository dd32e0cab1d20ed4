import pytest
from msgspec.structs import replace

from smtl_perception.benchmark.triathlon import cell as cells
from smtl_perception.benchmark.triathlon import serving
from smtl_perception.benchmark.triathlon.cell import RESULT
from smtl_perception.benchmark.triathlon.report import write_reports
from smtl_perception.benchmark.triathlon.runner import run_plan
from smtl_perception.errors import SmtlError
from smtl_perception.runtime.perception import Perception
from smtl_perception.scoring.evaluation import evaluate


@pytest.fixture
def trained(monkeypatch):
    """The kinds that were trained, in order."""
    kinds, train = [], cells.train
    monkeypatch.setattr(cells, "train", lambda kind, *rest: kinds.append(kind) or train(kind, *rest))
    return kinds


def test_a_cell_scores_as_evaluate_does(plan_of):
    run = run_plan(plan_of())
    assert not run.problems()
    for cell, result in run.results.items():
        assert result.report == evaluate(cell.pack, cell.data)
        assert result.hits().mean() == result.report["accuracy"]


def test_a_rerun_rebuilds_the_reports_from_saved_results_alone(plan_of, monkeypatch):
    first = {path: path.read_bytes() for path in write_reports(run_plan(plan_of()))}
    for path in [*first, *(cell.pack for cell in plan_of().cells)]:
        path.unlink()
    monkeypatch.delattr(cells, "train")
    monkeypatch.delattr(Perception, "load")
    assert {path: path.read_bytes() for path in write_reports(run_plan(plan_of()))} == first


def test_only_changed_cells_train_again_and_a_damaged_result_is_scored_again(plan_of, trained):
    before = run_plan(plan_of())
    things = before.plan.cells[0]
    (things.folder / RESULT).write_text("{")
    after = run_plan(plan_of(methods={"head": {"recipe": "fast", "tasks": {"rooms": {"size": 48}}}}))
    assert trained == ["objects", "scene", "scene"]
    assert after.results[things].guesses == before.results[things].guesses
    assert [result.size_px[0] for result in after.results.values()] == [32, 48]


def test_a_failed_cell_keeps_its_checkpoint_and_loses_no_other(plan_of, trained, monkeypatch):
    plan, train = plan_of(), cells.train
    things, rooms = plan.cells

    def fragile(kind, data, options, progress):
        if kind == "objects":
            if not options.checkpoint.exists():
                options.checkpoint.touch()
                raise RuntimeError("out of memory")
            options.checkpoint.rename(things.folder / "resumed")
        pack = train(kind, data, options, progress)
        options.checkpoint.touch()
        return pack

    monkeypatch.setattr(cells, "train", fragile)
    run = run_plan(plan)
    assert (run.failures, list(run.results)) == ({things: "RuntimeError: out of memory"}, [rooms])
    assert "Traceback" in (things.folder / cells.ERROR).read_text()
    assert "head has no result on things" in write_reports(run)[1].read_text()
    assert not run_plan(plan).problems()
    assert trained == ["scene", "objects"]
    assert {path.name for path in things.folder.iterdir()} == {"resumed", RESULT, things.pack.name}


def test_a_grid_in_which_everything_fails_still_has_reports(plan_of, monkeypatch):
    monkeypatch.delattr(cells, "train")
    assert "0 of 2 cells finished" in write_reports(run_plan(plan_of()))[2].read_text()


def test_the_last_bit_of_an_earlier_tasks_answer_is_watched(plan_of, monkeypatch):
    class Forgetful(Perception):
        def process_frame(self, frame, boxes=None):
            result = super().process_frame(frame, boxes)
            if len(self.tasks) > 1:
                found = result.tasks["things"].objects
                found[0] = replace(found[0], confidence=found[0].confidence * (1 - 2**-52))
            return result

    monkeypatch.setattr(serving, "Perception", Forgetful)
    assert run_plan(plan_of()).problems() == ["head rgb seed 0: things changed when rooms was added"]


def test_an_output_folder_that_is_a_file_is_refused(plan_of, tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(SmtlError, match=r"out/report\.json: cannot write there"):
        run_plan(plan_of())
