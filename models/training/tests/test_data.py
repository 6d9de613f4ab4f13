import json
import shutil

import numpy as np
import pytest
from trepang_training.bezier import basis
from trepang_training.geometry import clipped
from trepang_training.labels import Animal, DataError, read_sets
from trepang_training.samples import Crops, Mix
from trepang_training.scenes import SCENES


def test_both_formats_give_the_same_animals(worms):
    coco, text = (read_sets([worms / name], "train") for name in ("coco.json", "data.yaml"))
    assert coco.classes == text.classes == ["sea_cucumber"] and len(coco.photos) == 12
    for index, photos in enumerate(zip(coco.photos, text.photos, strict=True)):
        (one,), (other,) = (photo.animals for photo in photos)
        assert np.allclose(one.box, other.box, atol=1e-3)
        assert np.allclose(one.trunk, other.trunk, atol=1e-3) if index % 3 else one.trunk is other.trunk is None


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("class x y w h", "class"),
        ("3 .5 .5 .1 .1", "class 3"),
        ("0 .5 .5 .1 .1 .5 .5 2", "5 keypoints"),
        ("0 64 48 20 20", "0 to 1"),
        ("0 .5 .5 .1 .1 .5 .5 2 .6 .5 2", "add kpt_shape"),
    ],
)
def test_a_bad_label_is_named_with_its_line(worms, tmp_path, line, cause):
    shutil.copytree(worms, tmp_path / "set")
    (tmp_path / "set/labels/train/03.txt").write_text(f"\n{line}")
    with pytest.raises(DataError, match=f"03.txt, line 2: .*{cause}"):
        read_sets([tmp_path / "set/data.yaml"], "train")


def test_trunks_stay_on_their_animals_through_every_augmentation(worms):
    crops, on_body = (
        Crops(read_sets([worms / "coco.json"], "train"), [], SCENES["seabed"], (128, 96), 160, Mix(0.3), seed=0),
        [],
    )
    for index in range(150):
        image, animals, _ = crops[index]
        grey = image.mean(2)
        for animal in (animal for animal in animals if animal.trunk is not None):
            x, y = np.int32((basis() @ animal.trunk)[8:-8]).clip(0, 159).T
            x0, y0, x1, y1 = np.int32(animal.box)
            around = grey[y0:y1, x0:x1]
            on_body.append((grey[y, x] > (around.min() + around.max()) / 2).mean() > 0.9)
    assert len(on_body) > 100 and np.mean(on_body) > 0.97
    assert np.array_equal(crops[5][0], crops[5][0])


def test_a_trunk_that_the_picture_cuts_runs_to_its_edge():
    trunk = np.float32(np.c_[np.linspace(60, 140, 5), np.full(5, 50)])
    animal = Animal("sea_cucumber", np.float32([55, 35, 145, 65]), trunk, 20.0)
    assert np.allclose(clipped(animal, (110, 100)).trunk[[0, -1]], [[60, 50], [110, 50]], atol=2)
    assert clipped(animal, (85, 100)).trunk is None


def read_via(worms, tmp_path, regions, wrap=lambda entries: entries):
    shutil.copy(worms / "images/train/00.png", tmp_path)
    document = wrap({"00.png123": {"filename": "00.png", "size": 123, "regions": regions}})
    (tmp_path / "via.json").write_text(json.dumps(document), "utf-8-sig")
    return read_sets([tmp_path / "via.json"], "train")


@pytest.mark.parametrize(
    "shape",
    [
        {"name": "rect", "x": 10, "y": 20, "width": 40, "height": 40},
        {"name": "circle", "cx": 30, "cy": 40, "r": 20},
        {"name": "ellipse", "cx": 30, "cy": 40, "rx": 20, "ry": 20, "theta": 0.7},
        {"name": "polygon", "all_points_x": [10, 50, 30], "all_points_y": [20, 30, 60]},
    ],
)
def test_via_projects_and_exports_of_both_versions_give_the_same_box(worms, tmp_path, shape):
    region = {"shape_attributes": shape, "region_attributes": {}}
    project = read_via(worms, tmp_path, [region], lambda entries: {"_via_img_metadata": entries, "_via_settings": {}})
    for labelled in (project, read_via(worms, tmp_path, {"0": region})):
        assert labelled.classes == ["object"] and np.allclose(labelled.photos[0].animals[0].box, [10, 20, 50, 60])


def test_a_via_class_is_named_or_refused_and_background_is_no_class(worms, tmp_path):
    def read(*attributes):
        shape = {"name": "circle", "cx": 30, "cy": 40, "r": 20}
        return read_via(worms, tmp_path, [{"shape_attributes": shape, "region_attributes": a} for a in attributes])

    labelled = read({"fruit": "apple"}, {"quality": "good", "Class": "pear"}, {"fruit": "background"})
    assert labelled.classes == ["apple", "pear"]
    assert (len(labelled.photos[0].animals), len(labelled.photos[0].decoys)) == (2, 1)
    with pytest.raises(DataError, match="call that attribute `class`"):
        read({"fruit": "apple", "quality": "good"})
