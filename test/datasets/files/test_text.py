import json

import msgspec
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from smtl_perception import SmtlError
from smtl_perception.datasets.files.text import decoded, read_json, read_yaml, start_of


class Named(msgspec.Struct):
    name: str


def doubling(pattern):
    return "a0: &a0 {x: 1}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {pattern.replace('@', f'*a{n}')}\n" for n in range(60)
    )


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_json, "", "not valid JSON"),
        (read_json, '{"name": "a",}', "not valid JSON.*byte 13"),
        (read_json, '{"name": []}', r"Expected `str`.*\$\.name"),
        pytest.param(read_json, '{"other":' + "[" * 500_000, "nested too deeply", id="deep JSON"),
        (read_yaml, "name: [", "not valid YAML.*line 2"),
        (read_yaml, "other: 1", "missing required field `name`"),
        (read_yaml, "a: [{b: 1,\n b: 2}]", "'b' is given twice.*line 2"),
        (read_yaml, "name: 2026-13-01", "not valid YAML.*month"),
        (read_yaml, "name: !!bool perhaps", "not valid YAML"),
        (read_yaml, "name: !!python/name:os.getcwd", "not valid YAML"),
        (read_yaml, "name: *absent", "undefined alias"),
        (read_yaml, "name: &a [*a]", "aliases repeat"),
        pytest.param(read_yaml, doubling("[@, @]"), "aliases repeat", id="aliases"),
        pytest.param(read_yaml, doubling("{<<: [@, @]}"), "aliases repeat", id="merges"),
        pytest.param(read_yaml, "[" * 500_000, "nest(ed|ing)", id="deep brackets"),
        pytest.param(read_yaml, "- " * 500_000, "64 levels deep", id="deep blocks"),
    ],
)
def test_a_bad_document_is_named_with_its_cause(tmp_path, read, text, cause):
    (file := tmp_path / "document").write_text(text)
    with pytest.raises(SmtlError, match=f"(?s)document: .*{cause}"):
        read(file, Named)


@pytest.mark.parametrize("read", [read_json, read_yaml])
def test_the_caller_sets_the_size_limit(tmp_path, read):
    (file := tmp_path / "document").write_text('{"name": "a"}' + "\n" * (1 << 20))
    assert read(file, Named, most_bytes=2 << 20) == Named("a")
    with pytest.raises(SmtlError, match="limit of 1 MiB"):
        read(file, Named, most_bytes=1 << 20)


def test_yaml_may_share_and_override_settings(tmp_path):
    (file := tmp_path / "a.yaml").write_text("a: &a {x: 1, y: 2}\nb: &b {<<: *a, y: 3}\nc: {<<: *b}")
    assert read_yaml(file) == {"a": {"x": 1, "y": 2}, "b": {"x": 1, "y": 3}, "c": {"x": 1, "y": 3}}


@pytest.mark.parametrize(
    ("page", "labels"),
    [
        ("cp1252", "Küche Büro"),
        ("cp1252", "Baño"),
        ("cp1252", "Café Séjour Bibliothèque"),
        ("cp1250", "Łazienka Spiżarnia Wejście Pokój"),
        ("cp1251", "Кухня Офис"),
        ("cp1253", "Κουζίνα"),
        ("cp932", "台所 ポーチ"),
        ("cp950", "廚房 辦公室"),
        ("mac-roman", "Küche École Straße Gästezimmer"),
    ],
)
@pytest.mark.parametrize("plain_rows", [0, 20_000])
def test_a_code_page_is_told_by_a_few_words_anywhere_in_the_file(caplog, page, labels, plain_rows):
    text = "".join(f"rgb/{n}.png,{x}\r\n" for n, x in enumerate(["Hall"] * plain_rows + labels.split() * 3))
    assert decoded("labels.csv", text.encode(page)) == text
    assert repr(labels.split()[0]) in caplog.text


@given(st.text(st.characters(exclude_categories=("C",))), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_unicode_is_never_taken_for_a_code_page(text, encoding):
    assert decoded("labels.csv", text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_files_start_may_end_inside_a_letter(tmp_path, encoding):
    (file := tmp_path / "a.txt").write_text("a" + "ü " * 50_000, encoding)
    assert start_of(file).startswith("aü ü ")
    assert start_of(tmp_path) == start_of(tmp_path / "absent") == ""


words = st.text("aü: ,-#'1", max_size=6)
documents = st.recursive(
    st.none() | st.integers(-9, 9) | words, lambda x: st.lists(x) | st.dictionaries(words, x), max_leaves=8
)


@given(documents)
def test_what_the_libraries_write_is_read_back(tmp_path_factory, content):
    file = tmp_path_factory.getbasetemp() / "document"
    for read, write in ((read_json, json.dumps), (read_yaml, yaml.safe_dump)):
        file.write_text(write([content, content]))
        assert read(file) == [content, content]
