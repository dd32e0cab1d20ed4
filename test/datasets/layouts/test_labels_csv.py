import csv
import io
import tracemalloc
import unicodedata

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smtl_perception import SmtlError
from smtl_perception.camera import Intrinsics
from smtl_perception.datasets.files.table import read_table, text_cell
from smtl_perception.datasets.layouts import read_dataset

CLEAN = """image,label,split,time,qx,qy,qz,qw
rgb/a.png,Küche,train,0.5,0,0,0.6,0.8
rgb/b.png,Hall,test,1.5,0,0,0,1
"""


@pytest.fixture
def read(tmp_path):
    (tmp_path / "rgb").mkdir()
    for name in "ab":
        cv2.imwrite(str(tmp_path / "rgb" / f"{name}.png"), np.zeros((4, 4, 3), np.uint8))

    def write_and_read(content):
        (tmp_path / "labels.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_dataset(tmp_path)

    return write_and_read


def test_every_column_is_read(read, tmp_path):
    (sample,) = read(
        "label,image,depth,group,x0,y0,x1,y1,fx,fy,cx,cy,notes\ncup,rgb/a.png,rgb/b.png,g,0,1,2,3,5,6,7,8,x"
    )
    assert (sample.image, sample.depth) == (tmp_path / "rgb/a.png", tmp_path / "rgb/b.png")
    assert (sample.label, sample.group, sample.box, sample.intrinsics) == (
        "cup",
        "g",
        (0, 1, 2, 3),
        Intrinsics(5, 6, 7, 8),
    )


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n").replace("/", "\\"),
        CLEAN.replace(",", ";").replace(".5", ",5").replace("0.", "0,"),
        CLEAN.replace(",", ";").replace("1.5", "1,500").replace("0.", "0,"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "My drive, Tuesday\n\n" + CLEAN.replace("\n", "\n,,,,,,,\n"),
        CLEAN.replace("image,label", "Image,LABEL").replace("train", "Training"),
        CLEAN.replace("0.6,0.8", "3,4"),
        unicodedata.normalize("NFD", CLEAN),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("qw", "qw,notes").replace("0.8", '0.8,"1,2"').replace("1.5", "1.500"),
        CLEAN.replace(",", ";")
        .replace("0.", "0,")
        .replace("1.5", "1,500")
        .replace("qw", "qw;v")
        .replace(",8", ",8;2.1"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + "\n" * 30 + CLEAN.replace(",", ";"),
        CLEAN + "\ufeff" + CLEAN.splitlines()[0],
        CLEAN.replace("rgb/a.png", "RGB\\A.PNG"),
        CLEAN.replace("rgb/", "C:\\Users\\Zoë\\data\\rgb\\"),
        CLEAN.replace("qw", "qw,notes").replace("0.8", '0.8,"dim,\nand blurred, too"'),
    ],
)
def test_a_table_as_people_save_it_reads_like_the_clean_one(read, saved):
    assert read(saved) == read(CLEAN)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header"),
        ("image,label\n", "no images"),
        ("image,label,label\n", "twice"),
        (CLEAN.replace("Küche", "Łazienka").encode("cp1250"), "code page is unclear.*CSV UTF-8"),
        (CLEAN.encode("mac-roman"), "code page is unclear.*macroman it has 'Küche'.*CSV UTF-8"),
        *(
            (CLEAN.replace("Küche", label).encode(page), "code page is unclear")
            for label, page in (("École", "mac-roman"), ("Straße", "mac-roman"), ("ragù", "cp1252"))
        ),
        (b"PK\3\4\x14\0\0\0\x08\0\xff\x81", "workbook"),
        ('image,label,notes\nrgb/a.png,cup,"big\nrgb/b.png,cup,small', "line 2.*quotation"),
        ("image,label\nC:\\x\\rgb\\a.png,cup\nC:\\y\\rgb\\b.png,cup", "line 3.*another computer"),
        (CLEAN.replace("b.png", "c.png"), "line 3.*c.png does not exist"),
        (CLEAN.replace("Hall", ""), "line 3: label is empty"),
        (CLEAN.replace("Hall", '"Hall'), "line 3.*split|quotation"),
        (CLEAN.replace("test", "tset"), "line 3: split is 'tset'"),
        (CLEAN.replace("test", ""), "line 3: split is empty"),
        ('image,label,time,notes\nrgb/a.png,cup,"1,200","1,2"', "line 2: time is '1,200'.*two ways"),
        (CLEAN.replace("1.5", '"1,200"').replace("0.6", '"0,6"'), "line 3: time is '1,200'.*two ways"),
        (CLEAN.replace("train", ""), "line 2: split is empty"),
        pytest.param(CLEAN + "," * (2 << 20), "line 4: the line is over the limit", id="long line"),
        (CLEAN.replace("1.5", "noon"), "line 3: time is 'noon'"),
        (CLEAN.replace("1.5", "1,5"), "line 3: there are more cells"),
        (CLEAN.replace("1.5", '"1,200"'), "line 3: time is '1,200'.*two ways"),
        (CLEAN.replace(",", ";").replace("0.", "0,").replace("1.5", "1.200"), "line 3.*1200 or 1.2000"),
        (CLEAN.replace("Hall", "Hall\x1b[0m"), "line 3.*control character"),
        (CLEAN.replace("0,0,0,1", "0,0,0,0"), "line 3: the quaternion is zero"),
        (CLEAN.replace("0,0,0,1", "0,0,0"), "line 3: qw is missing"),
        ("image,label,x0,y0,x1,y1\nrgb/a.png,cup,3,3,1,1", "line 2: the box holds no pixel"),
    ],
)
def test_a_bad_table_names_the_line_and_the_cause(read, content, cause):
    with pytest.raises(SmtlError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("label", "page"),
    [("Küche", "cp1252"), ("Straße", "cp1252"), ("Спальня", "cp1251")],
)
def test_a_guessed_code_page_shows_its_letters(read, caplog, label, page):
    assert read(CLEAN.replace("Küche", label).encode(page))[0].label == label
    assert f"windows-{page[2:]} it has {label!r}" in caplog.text


def test_a_file_is_found_under_another_spelling_unless_two_fit(read, tmp_path):
    (file := tmp_path / unicodedata.normalize("NFD", "Tür.png")).touch()
    assert read("image,label\ntür.png,door")[0].image == file
    (tmp_path / "TÜR.png").touch()
    with pytest.raises(SmtlError, match=r"line 2.*could be"):
        read("image,label\ntür.png,door")


def test_a_no_break_space_is_a_space(read):
    assert read(CLEAN.replace("Hall", "Main\xa0hall"))[1].label == "Main hall"


def test_a_workbook_is_named(tmp_path, caplog):
    (tmp_path / "labels.xlsx").touch()
    with pytest.raises(SmtlError, match="a workbook cannot be read"):
        read_dataset(tmp_path / "labels.xlsx")
    with pytest.raises(SmtlError):
        read_dataset(tmp_path)
    assert "labels.xlsx is not read" in caplog.text


def test_a_bad_row_is_refused_before_the_rest_is_parsed(read):
    content = b"image,label\n" + b"absent.png,a\n" * 300_000
    read(CLEAN)
    tracemalloc.start()
    try:
        with pytest.raises(SmtlError, match=r"line 2.*does not exist"):
            read(content)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 4 * len(content)


def test_rows_sorted_above_the_header_are_pointed_out(read, caplog):
    assert len(read("rgb/a.png,cup\nimage,label\nrgb/b.png,mug")) == 1
    assert "skipped above the header: 'rgb/a.png cup'" in caplog.text


def test_columns_without_a_header_keep_their_cells(tmp_path):
    (file := tmp_path / "labels.csv").write_text(",Image,,label\n7,a.png,dim,cup\n")
    table = read_table(file, ("image", "label"))
    assert table.header == ["", "Image", "", "label"]
    assert [row.values for row in table] == [["7", "a.png", "dim", "cup"]]


def test_a_table_over_the_limit_is_refused(tmp_path):
    with (tmp_path / "labels.csv").open("wb") as file:
        file.truncate(257 << 20)
    with pytest.raises(SmtlError, match="limit of 256 MiB"):
        read_dataset(tmp_path)


@pytest.mark.parametrize(
    ("text", "cell"), [("=1+1", "'=1+1"), ("@home", "'@home"), ("'-1", "''-1"), ("'t Hoekje", "'t Hoekje")]
)
def test_text_is_kept_from_becoming_a_formula(read, text, cell):
    assert text_cell(text) == cell
    assert read(CLEAN.replace("Hall", cell))[1].label == text


letters = st.characters(exclude_categories=("Cc", "Cf", "Cs")) | st.sampled_from("'=-\",;")
cells = st.text(letters, min_size=1).map(str.strip).filter(bool)


@given(
    st.lists(st.tuples(cells, st.floats(allow_nan=False, allow_infinity=False)), max_size=5),
    st.sampled_from(",;\t"),
)
def test_whatever_csv_writes_is_read_back(tmp_path_factory, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(
        [("label", "time"), *((text_cell(a), b) for a, b in rows)]
    )
    file = tmp_path_factory.getbasetemp() / "property.csv"
    file.write_bytes(text.getvalue().encode())
    table = read_table(file, ("label", "time"), numeric=["time"])
    assert [(row.text("label"), *row.numbers("time")) for row in table] == rows


@pytest.mark.parametrize("label", ["#N/A", "#STOP!", "#1", "#red", "#B2", "N/A", "#N/A room", "STOP!"])
def test_a_label_may_resemble_a_formula_error(read, label):
    assert read(CLEAN.replace("Hall", label))[1].label == label
