import pytest

from smtl_perception import SmtlError
from smtl_perception.datasets.layouts import read_dataset


def tree(root, names):
    """Write `NAME` or `NAME=CONTENT` for each word."""
    for name, _, content in (word.partition("=") for word in names.split()):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content.replace("~", " "))
    return root


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("VOC2012/JPEGImages/1.jpg VOC2012/SegmentationClass/1.png", "Pascal VOC"),
        ("train/a/1.jpg train/a/1.xml=<annotation>", "Pascal VOC"),
        ("training/image_2/000001.png testing/image_2/000001.png", "KITTI"),
        ("leftImg8bit/train/ulm/1.png gtFine/train/ulm/1.png", "Cityscapes"),
        ("000001/rgb/1.png 000001/scene_camera_cam1.json 000002/rgb/1.png", "BOP without poses"),
        ("mav0/cam0/data/1.png mav0/cam0/data.csv", "EuRoC"),
        ("MOT17-02/img1/1.jpg MOT17-02/seqinfo.ini", "MOTChallenge"),
        ("ds0/img/1.jpg ds0/ann/1.jpg.json", "Supervisely"),
        ('monday/1.jpg monday/1.json={"shapes":[]} friday/1.jpg', "LabelMe"),
        ("a/1.jpg b/1.jpg job.xml=<annotations>", "CVAT"),
        ('a/1.jpg b/1.jpg project.json=[{"from_name":"x"}]', "Label Studio"),
        ("a/1.jpg b/1.jpg a/1.txt=0~0.5~0.5~0.1~0.1", "YOLO without"),
        ("a/1.jpg b/2.jpg notes/1.txt notes/2.txt", "unknown format"),
        ("train/1.jpg train/_annotations.csv valid/1.jpg", "unknown format"),
        ("images/1.jpg masks/1.png", "'images' is named for"),
        ("color/1.jpg mask/1.png", "'color' is named for"),
        ("cup/photos/1.jpg cup/masks/1.png mug/photos/1.jpg", "'masks' is named for"),
        ("train/1.jpg test1/1.jpg", "'test1' is named for"),
        ("cam0/1.jpg cam1/1.jpg", "'cam0' is named for"),
        ("train2017/1.jpg val2017/1.jpg", "has no label"),
    ],
)
def test_folders_that_are_not_labels_are_refused_by_name(tmp_path, names, cause):
    with pytest.raises(SmtlError, match=cause):
        read_dataset(tree(tmp_path, names))


@pytest.mark.parametrize(
    "names",
    [
        "mask/1.jpg no_mask/1.jpg",
        "test_tube/a/1.jpg toy_train/a/1.jpg",
        "camera/1.jpg frame/1.jpg",
        "0/1.jpg 1/1.jpg README.txt=Digits",
        'cup/1.jpg cup/1.json={"K":[]} mug/1.jpg mug/1.txt=A~mug',
        "cup/test1/1.jpg mug/images/1.jpg",
    ],
)
def test_labels_that_only_resemble_another_layout_are_read(tmp_path, names):
    samples = read_dataset(tree(tmp_path / "JPEGImages", names))
    labels = [word.partition("/")[0] for word in names.split() if word.endswith(".jpg")]
    assert [(sample.label, sample.split) for sample in samples] == [(label, None) for label in labels]


@pytest.mark.parametrize("pattern", ["{}_set", "seg_{}", "{}2017", "{} Data"])
def test_a_splits_folder_may_have_a_longer_name(tmp_path, pattern):
    for split in ("train", "test"):
        tree(tmp_path / pattern.format(split), "cup/1.jpg")
    assert [(x.label, x.split) for x in read_dataset(tmp_path)] == [("cup", "test"), ("cup", "train")]
