"""What "The RGB-D Triathlon" (Cermelli et al., 2019) prints. Nothing here was measured by this package."""

from typing import NamedTuple

CREDIT = 'Tables III and IV of "The RGB-D Triathlon" (Cermelli et al., 2019)'
EPOCHS, SIZE_PX = 30, (224, 224)
BATCH, SGD_RATE = 32, 0.005


class PaperDataSet(NamedTuple):
    """One of the paper's three data sets, and the rate that Adam used on it."""

    name: str
    labels: int
    samples: int
    adam_rate: float


class PaperRow(NamedTuple):
    """A row of Table III, in percent and by the kind of task, then the same row of Table IV."""

    objects: float
    rotation: float
    scene: float
    par: float
    avg_a: float
    ds: float
    rev_ds_table: float
    ll: float


DATA_SETS = {
    "objects": PaperDataSet("ROD", 51, 41_877, 1e-5),
    "rotation": PaperDataSet("LineMOD", 15, 18_273, 5e-5),
    "scene": PaperDataSet("NYU", 10, 1_449, 1e-4),
}
PAPER_ROWS = {
    ("rgb", "finetune"): PaperRow(90.8, 96.7, 67.5, 1.00, 85.0, 750, 8, 0),
    ("rgb", "head"): PaperRow(87.6, 13.9, 57.9, 0.00, 53.1, 229, 229, 0),
    ("rgb", "piggyback"): PaperRow(89.4, 95.9, 68.4, 0.03, 84.6, 577, 463, 853),
    ("rgb", "bat"): PaperRow(92.9, 95.0, 68.1, 0.03, 85.3, 693, 556, 1196),
    ("rgb", "series"): PaperRow(90.9, 89.7, 67.1, 0.16, 82.6, 500, 169, 818),
    ("rgb", "parallel"): PaperRow(91.3, 89.9, 68.3, 0.13, 83.2, 542, 228, 922),
    ("depth", "finetune"): PaperRow(83.3, 87.0, 59.2, 1.00, 76.5, 750, 8, 0),
    ("depth", "head"): PaperRow(78.3, 7.6, 43.1, 0.00, 43.0, 213, 213, 0),
    ("depth", "piggyback"): PaperRow(83.5, 83.2, 56.6, 0.03, 74.4, 598, 480, 909),
    ("depth", "bat"): PaperRow(83.7, 87.0, 57.3, 0.03, 76.0, 741, 595, 957),
    ("depth", "series"): PaperRow(83.6, 79.8, 61.2, 0.16, 74.8, 582, 197, 865),
    ("depth", "parallel"): PaperRow(83.7, 76.9, 57.3, 0.13, 72.6, 501, 211, 824),
    ("rgbd", "finetune"): PaperRow(93.9, 96.9, 68.4, 1.00, 86.4, 750, 8, 0),
    ("rgbd", "head"): PaperRow(91.6, 14.8, 60.2, 0.00, 55.5, 237, 237, 0),
    ("rgbd", "piggyback"): PaperRow(89.6, 96.6, 66.7, 0.03, 84.2, 451, 362, 560),
    ("rgbd", "bat"): PaperRow(93.5, 95.2, 68.1, 0.03, 85.6, 514, 413, 890),
    ("rgbd", "series"): PaperRow(93.7, 93.8, 70.9, 0.16, 86.1, 524, 177, 891),
    ("rgbd", "parallel"): PaperRow(93.8, 92.1, 67.5, 0.13, 84.5, 481, 203, 818),
}
