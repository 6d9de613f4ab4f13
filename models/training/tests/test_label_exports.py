"""Labels as Roboflow, CVAT, Label Studio and VIAME export them. `tests/end_to_end/label_exports.rs` has the same."""

import json

import cv2
import numpy as np
import pytest
from trepang_training.labels import DataError, read_sets

BOX = [20, 10, 60, 30]
ROW = "0 0.4 0.4 0.4 0.4"
OUTLINE = "0 0.2 0.4 0.3 0.2 0.5 0.25 0.6 0.4 0.5 0.55 0.4 0.6 0.3 0.5"


@pytest.fixture
def save(tmp_path):
    """Writes text, JSON or, given nothing, a picture of 100 by 50 pixels."""

    def save(name, contents=None, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if contents is None:
            cv2.imwrite(str(path), np.zeros((50, 100), np.uint8))
        else:
            path.write_text(contents if isinstance(contents, str) else json.dumps(contents), encoding)
        return path

    return save


def coco(file_name, **label):
    return {
        "images": [{"id": 1, "file_name": file_name}],
        "categories": [{"id": 1, "name": "a"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [20, 10, 40, 20]} | label],
    }


def only_photo(path):
    """It must have the one box, and no trunk."""
    labelled = read_sets([path], "val")
    (photo,) = labelled.photos
    (animal,) = photo.animals
    assert labelled.classes == ["a"] and np.allclose(animal.box, BOX) and animal.trunk is None
    return photo


@pytest.mark.parametrize(
    "paths",
    [
        "val: ../valid/images",
        "valid: ./valid/images",
        "path: ../datasets/reef\nval: valid/images",
        "path: /content/reef-3/valid\nval: images",
        "val: /content/reef-3/valid/images",
        r"val: C:\Users\ana\reef\valid\images",
        "path: .\nval: val.txt",
    ],
)
def test_a_data_yaml_from_another_tool_or_machine_finds_its_pictures(save, paths):
    picture = save("set/valid/images/a.png")
    save("set/images/other.png")
    save("set/valid/labels/a.txt", ROW)
    save("set/val.txt", "data/valid/images/a.png\n")
    assert only_photo(save("set/data.yaml", f"{paths}\nnames: [a]")).path.samefile(picture)
    with pytest.raises(DataError, match="test/images is not there"):
        only_photo(save("set/data.yaml", "val: ../test/images\nnames: [a]"))


@pytest.mark.parametrize(
    ("row", "shape", "outline_points", "warning"),
    [
        (OUTLINE, "", 7, ""),
        ("0 0.2 0.2 0.6 0.2 0.6 0.6 0.2 0.6", "", 0, ""),
        (f"{ROW} 0.9", "", 0, ""),
        ("0;0,4;0,4;0,4;0,4;;\r\n;;", "", 0, ""),
        (f"{ROW} 0.2 0.4 2 0.6 0.4 2", "kpt_shape: [2, 3]", 0, "2 for each animal"),
        (ROW + " 0.3 0.4" * 5, "kpt_shape: [5, 2]\nkpt_names:\n  0: [head, tail, left, right, mid]", 0, "head, tail"),
    ],
)
def test_only_kpt_shape_tells_keypoints_from_an_outline(save, caplog, row, shape, outline_points, warning):
    save("images/a.png")
    save("labels/a.txt", row, "utf-16")
    outline = only_photo(save("data.yaml", f"val: images\nnames: [a]\n{shape}")).animals[0].outline
    assert (0 if outline is None else len(outline)) == outline_points
    assert warning in caplog.text and ("not a trunk" in caplog.text) == bool(warning)


def test_five_keypoints_without_visibility_are_a_trunk_if_the_set_says_so(save):
    save("images/a.png")
    save("labels/a.txt", ROW + " 0.3 0.4" * 5)
    labelled = read_sets([save("data.yaml", "val: images\nnames: [a]\nkpt_shape: [5, 2]")], "val")
    assert np.allclose(labelled.photos[0].animals[0].trunk, [[30, 20]] * 5)
    save("labels/a.txt", OUTLINE)
    with pytest.raises(DataError, match="rows are outlines"):
        only_photo(save("data.yaml", "val: images\nnames: [a]\nkpt_shape: [5, 3]"))


@pytest.mark.parametrize(
    ("labels", "file_name", "pictures"),
    [
        ("annotations/instances_default.json", "a.png", ["images/default/a.png", "masks/a.png"]),
        ("annotations/instances_val2017.json", "a.png", ["val2017/a.png", "train2017/a.png"]),
        ("annotations/val.json", "a.png", ["images/valid/a.png", "images/train/a.png"]),
        ("coco/result.json", "a.png", ["images/a.png"]),
        ("result.json", "/data/upload/3/a.png", ["images/a.png"]),
        ("result.json", "/data/local-files/?d=a.png", ["images/a.png"]),
        ("labels.json", r"D:\reef\dive2\a.png", ["dive2/a.png", "dive1/a.png"]),
    ],
)
def test_cocos_pictures_are_found_where_exports_put_them(save, labels, file_name, pictures):
    saved = [save(name) for name in pictures]
    assert only_photo(save(labels, coco(file_name))).path.samefile(saved[0])


def test_a_picture_is_never_chosen_by_chance(save):
    for name in ("dive1/a.png", "dive2/a.png", "train/b.png", "images/c.png"):
        save(name)
    twins = coco("/one/c.png")
    twins["images"].append({"id": 2, "file_name": "/two/c.png"})
    for name, labels, cause in [
        ("labels.json", coco("a.png"), "dive1/a.png or .*dive2/a.png"),
        ("val.json", coco("b.png"), "none of its 1 pictures"),
        ("other-set/labels.json", coco("b.png"), "none of its 1 pictures"),
        ("labels.json", twins, "/one/c.png and /two/c.png"),
    ]:
        with pytest.raises(DataError, match=cause):
            only_photo(save(name, labels))


@pytest.mark.parametrize(
    ("keypoints", "names", "described"),
    [
        ([{"xy": [20, 20], "keypoint_category": "head"}], None, "(head)"),
        ([20, 20, 2, 60, 20, 2], None, "(6 values)"),
        ([30, 20, 2] * 5, ["snout", "left_eye", "fin", "fork", "tail"], "(snout, left_eye"),
    ],
)
def test_keypoints_that_are_not_a_trunk_leave_the_boxes(save, caplog, keypoints, names, described):
    save("a.png")
    labels = coco("a.png", keypoints=keypoints)
    labels["categories"][0]["keypoints"] = names
    only_photo(save("labels.json", labels))
    assert described in caplog.text


def test_exporters_habits_in_coco_make_no_difference_and_other_json_is_named(save):
    save("a.png")
    labels = coco("a.png", image_id="1", category_id=1.0, bbox=[20, "10", "40.0", 20], keypoints=None)
    labels["categories"] = [
        {"id": 0, "name": "reef", "supercategory": "none"},
        {"id": 1, "name": "a", "supercategory": "reef"},
    ]
    only_photo(save("labels.json", labels))
    only_photo(save("labels.json", coco("a.png", bbox=[], segmentation=[[20, 20, 30, 10, 60, 30]])))
    for document, cause in [([{"id": 1}], "Label Studio"), ({"tracks": {}, "version": 2}, "keys are tracks, version")]:
        with pytest.raises(DataError, match=cause):
            only_photo(save("labels.json", document))
