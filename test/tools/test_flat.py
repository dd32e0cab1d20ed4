from tools.flat import dataset, generate


def test_the_seed_decides_every_file(tmp_path, monkeypatch):
    # Each further flat runs the same lines again, and loading one takes longer than its pictures.
    monkeypatch.setattr(dataset, "TRAIN_FLATS", 1)
    monkeypatch.setattr(dataset, "TEST_FLATS", 1)

    def render(name, seed):
        generate(tmp_path / name, seed=seed, amount=0.01, width_px=64)
        return [file.read_bytes() for file in sorted((tmp_path / name).rglob("*.*"))]

    first = render("first", 1)
    assert len(first) > 10
    assert first == render("again", 1)
