from smtl_perception.datasets.files.listing import files_of, subfolders_of


def test_hidden_items_are_left_out_and_a_broken_link_is_not(tmp_path):
    for name in "b.JPG", "._b.jpg", "notes.txt":
        (tmp_path / name).touch()
    for name in "run10", "run2", "__MACOSX":
        (tmp_path / name).mkdir()
    (tmp_path / "a.jpg").symlink_to("gone")
    assert [file.name for file in files_of(tmp_path, ".jpg")] == ["a.jpg", "b.JPG"]
    assert [file.name for file in files_of(tmp_path)] == ["a.jpg", "b.JPG", "notes.txt"]
    assert [folder.name for folder in subfolders_of(tmp_path)] == ["run2", "run10"]
