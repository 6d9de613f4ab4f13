//! One small rig, as VIAME, MATLAB, DepthAI and people's OpenCV scripts save it.

use std::{fs, process::Command};

use nalgebra::{Isometry3, Rotation3, Vector3};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    arrays::{Matrix, mat, mat_matrix, mat_object, mat_structure, npz},
    harness::*,
};

const K1: [f64; 9] = [600.0, 0.0, 318.0, 0.0, 601.0, 242.0, 0.0, 0.0, 1.0];
const K2: [f64; 9] = [604.0, 0.0, 322.0, 0.0, 605.0, 238.0, 0.0, 0.0, 1.0];
const D1: [f64; 5] = [-0.1, 0.02, 0.001, -0.002, 0.003];
const D2: [f64; 5] = [-0.12, 0.03, 0.002, 0.001, 0.004];
const TURN: [f64; 3] = [0.01, -0.02, 0.03];
const T: [f64; 3] = [-100.0, 1.0, 2.0];

fn rotation() -> Vec<f64> {
    Rotation3::new(Vector3::from(TURN)).matrix().transpose().as_slice().to_vec()
}

fn six<'a>([k1, d1, k2, d2, r, t]: [&'a str; 6], rotation: &'a [f64]) -> Vec<Matrix<'a>> {
    vec![(k1, 3, &K1), (d1, 1, &D1), (k2, 3, &K2), (d2, 1, &D2), (r, 3, rotation), (t, 3, &T)]
}

fn yaml(matrices: &[Matrix]) -> Vec<u8> {
    let entry = |(name, _, data): &Matrix| format!("{name}: !!opencv-matrix\n   dt: d\n   data: {data:?}\n");
    format!("%YAML:1.0\n---\n{}", matrices.iter().map(entry).collect::<String>()).into()
}

fn viame_json() -> Value {
    let mut file = json!({"image_width": 640, "image_height": 480, "grid_width": 6, "R": rotation(), "T": T});
    for (side, k, d) in [("left", K1, D1), ("right", K2, D2)] {
        let numbers = [k[0], k[4], k[2], k[5]].into_iter().chain(d);
        for (name, number) in ["fx", "fy", "cx", "cy", "k1", "k2", "p1", "p2", "k3"].into_iter().zip(numbers) {
            file[format!("{name}_{side}")] = number.into();
        }
    }
    file
}

/// `link` is the socket that the sensor's extrinsics lead to, and the pose in millimetres.
fn oak_sensor(socket: i32, matrix: [f64; 9], terms: [f64; 5], link: Option<(i32, Isometry3<f64>)>) -> Value {
    let (to, pose) = link.unwrap_or((-1, Isometry3::identity()));
    let turn = pose.rotation.to_rotation_matrix().matrix().transpose();
    let rows: Vec<_> = turn.as_slice().chunks(3).filter(|_| link.is_some()).collect();
    let offset = pose.translation.vector / 10.0;
    json!([socket, {
        "width": 640, "height": 480, "intrinsicMatrix": matrix.chunks(3).collect::<Vec<_>>(),
        "distortionCoeff": ([&terms[..], &[0.0; 9]].concat()),
        "extrinsics": {
            "toCameraSocket": to, "rotationMatrix": rows, "specTranslation": {"x": -7.5, "y": 0, "z": 0},
            "translation": {"x": offset.x, "y": offset.y, "z": offset.z},
        },
    }])
}

fn oak(sensors: &[Value], [left, right]: [i32; 2]) -> Value {
    json!({"cameraData": sensors, "stereoRectificationData": {"leftCameraSocket": left, "rightCameraSocket": right}})
}

fn pose() -> Isometry3<f64> {
    Isometry3::new(T.into(), TURN.into())
}

fn oak_pair() -> Value {
    oak(&[oak_sensor(2, K2, D2, None), oak_sensor(1, K1, D1, Some((2, pose())))], [1, 2])
}

struct Folder(TempDir);

impl Folder {
    fn of(files: &[(&str, Vec<u8>)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
        Self(folder)
    }

    fn of_json(file: &Value) -> Self {
        Self::of(&[("rig.json", format!("{file:#}").into())])
    }

    fn inspect(&self, name: &str, unit: &str) -> Command {
        let mut command = trepang("inspect");
        command.current_dir(&self.0).args([name, "--json", "--unit", unit]);
        command
    }

    #[track_caller]
    fn assert_is_the_rig(&self, name: &str, unit: &str, dialect: &str) -> Outcome {
        let outcome = succeed(&mut self.inspect(name, unit));
        let shown = &outcome.records("calibration")[0];
        assert_eq!(shown["dialect"], dialect);
        let mut pairs = vec![(&shown["rotation_rad"], TURN.to_vec()), (&shown["translation_mm"], T.to_vec())];
        for (lens, k, d) in [(&shown["left"], K1, D1), (&shown["right"], K2, D2)] {
            pairs.push((&lens["focal_px"], vec![k[0], k[4]]));
            pairs.push((&lens["centre_px"], vec![k[2], k[5]]));
            pairs.push((&lens["distortion"], d.to_vec()));
        }
        for (found, expected) in pairs {
            let is_near = |(index, expected): (usize, &f64)| (number(&found[index]) - expected).abs() < 1e-5;
            assert!(expected.iter().enumerate().all(is_near), "{name}: {found}, not {expected:?}");
        }
        outcome
    }
}

#[test]
fn viames_files_give_the_rig_alone_or_together() {
    let rotation = rotation();
    let map = vec![0.0; 640 * 480];
    let mut arrays = six(["cameraMatrixL", "distCoeffsL", "cameraMatrixR", "distCoeffsR", "R", "T"], &rotation);
    arrays.push(("leftMapX", 480, &map));
    let sample = six(["M1", "D1", "M2", "D2", "R", "T"], &rotation);
    let folder = Folder::of(&[
        ("plain.npz", npz(&arrays, false)),
        ("packed.NPZ", npz(&arrays, true)),
        ("matrices.json", viame_json().to_string().into()),
        ("intrinsics.yml", yaml(&sample[..4])),
        ("extrinsics.yml", yaml(&sample[4..])),
    ]);
    folder.assert_is_the_rig("plain.npz", "mm", "OpenCV");
    folder.assert_is_the_rig("packed.NPZ", "mm", "OpenCV");
    folder.assert_is_the_rig("matrices.json", "mm", "VIAME");
    assert!(folder.assert_is_the_rig(".", "mm", "OpenCV").stderr.contains("not packed.NPZ, plain.npz"));
    assert!(exits_with(2, trepang("inspect").arg(folder.0.path().join("plain.npz"))).stderr.contains("--unit"));
    Folder::of(&[("rig.npz", npz(&arrays, true))]).assert_is_the_rig(".", "mm", "OpenCV");
}

#[test]
fn a_file_for_each_camera_is_sided_by_its_name() {
    let pose = yaml(&[("R", 3, &rotation()), ("T", 3, &T)]);
    let left = yaml(&[("camera_matrix", 3, &K1), ("distortion_coefficients", 1, &D1)]);
    let right = yaml(&[("K", 3, &K2), ("D", 1, &D2)]);
    let named = |[one, other]: [&str; 2]| {
        Folder::of(&[(one, left.clone()), (other, right.clone()), ("stereo.yml", pose.clone())])
    };
    for names in [["z_left.yml", "a_right.yml"], ["camL.yaml", "camR.yaml"], ["cam1.yml", "cam2.yml"]] {
        named(names).assert_is_the_rig(".", "mm", "OpenCV");
    }
    fails_saying(&["a.yml, b.yml", "put `left` in the name"], &mut named(["a.yml", "b.yml"]).inspect(".", "mm"));
    let folder = named(["left.yml", "right.yml"]);
    fails_saying(&["only one camera", "give a folder"], &mut folder.inspect("left.yml", "mm"));
    fs::remove_file(folder.0.path().join("right.yml")).unwrap();
    fails_saying(&["left.yml, stereo.yml", "not the right one's"], &mut folder.inspect(".", "mm"));

    let arrays = [npz(&[("mtx", 3, &K1), ("dist", 1, &D1)], true), npz(&[("mtx", 3, &K2), ("dist", 1, &D2)], true)];
    let [left, right] = arrays;
    Folder::of(&[("left.npz", left), ("right.npz", right), ("pose.yml", pose)]).assert_is_the_rig(".", "mm", "OpenCV");
}

#[test]
fn files_that_repeat_each_other_must_agree() {
    let rotation = rotation();
    let whole = six(["M1", "D1", "M2", "D2", "R", "T"], &rotation);
    let first_guess = ("left.yml", yaml(&[("K", 3, &K2), ("D", 1, &D2)]));
    let folder = Folder::of(&[("intrinsics.yml", yaml(&whole[..4])), ("extrinsics.yml", yaml(&whole)), first_guess]);
    folder.assert_is_the_rig(".", "mm", "OpenCV");
    fs::write(folder.0.path().join("intrinsics.yml"), yaml(&[whole[0], whole[1], ("M2", 3, &K1), whole[3]])).unwrap();
    fails_saying(&["extrinsics.yml and intrinsics.yml differ in the right camera"], &mut folder.inspect(".", "mm"));
    folder.assert_is_the_rig("extrinsics.yml", "mm", "OpenCV");
}

#[test]
fn an_oaks_sensors_are_followed_along_their_chain() {
    let left_to_colour = Isometry3::new([-37.0, 0.5, 0.2].into(), [0.02, 0.01, -0.01].into());
    let right_to_colour = left_to_colour * pose().inverse();
    let colour = oak_sensor(0, [0.0; 9], [0.0; 5], None);
    let left = oak_sensor(1, K1, D1, Some((2, pose())));
    let right = oak_sensor(2, K2, D2, Some((0, right_to_colour)));
    let files = [
        oak_pair(),
        oak(&[colour.clone(), left.clone(), right.clone()], [1, 2]),
        oak(&[colour.clone(), left.clone(), right.clone()], [-1, -1]),
        oak(&[colour.clone(), left, right.clone()], [2, 1]),
        oak(&[colour, oak_sensor(3, K1, D1, Some((0, left_to_colour))), right], [3, 2]),
        oak(&[oak_sensor(1, K1, D1, None), oak_sensor(2, K2, D2, Some((1, pose().inverse())))], [1, 2]),
    ];
    for file in files {
        Folder::of_json(&file).assert_is_the_rig("rig.json", "cm", "OAK");
    }
}

#[test]
fn an_oaks_lens_model_is_kept_and_its_faults_are_named() {
    let changed = |pointer: &str, value: Value| {
        let mut file = oak_pair();
        file["cameraData"][1][1]["cameraType"] = 0.into();
        *file.pointer_mut(pointer).unwrap() = value;
        Folder::of_json(&file)
    };
    let left_lens = |folder: Folder| succeed(&mut folder.inspect(".", "cm")).records("calibration")[0]["left"].clone();
    assert_eq!(left_lens(changed("/cameraData/1/1/distortionCoeff/12", json!(-0.025)))["distortion"][12], -0.025);
    let fisheye = left_lens(changed("/cameraData/1/1/cameraType", json!(1)));
    assert_eq!((&fisheye["model"], &fisheye["distortion"]), (&json!("fisheye"), &json!(D1[..4])));
    for (pointer, value, cause) in [
        ("/cameraData/1/1/intrinsicMatrix", json!([]), "camera 1's intrinsicMatrix is empty"),
        ("/cameraData/1/1/extrinsics/toCameraSocket", json!(-1), "no extrinsics link cameras 1 and 2"),
        ("/cameraData/1/1/extrinsics/toCameraSocket", json!(1), "no extrinsics link cameras 1 and 2"),
        ("/cameraData/1/0", json!(0), "only cameras in [2, 0]"),
    ] {
        fails_saying(&[cause], &mut changed(pointer, value).inspect("rig.json", "cm"));
    }
    fails_saying(&["unit cm", "leave out --unit"], &mut Folder::of_json(&oak_pair()).inspect("rig.json", "mm"));
}

#[test]
fn matlabs_matrices_are_read_and_its_objects_get_the_line_that_exports_them() {
    let rotation = rotation();
    let exported = six(["K1", "D1", "K2", "D2", "R", "T"], &rotation);
    let toolbox: [Matrix; 9] = [
        ("om", 3, &TURN),
        ("T", 3, &T),
        ("fc_left", 2, &[600.0, 601.0]),
        ("cc_left", 2, &[318.0, 242.0]),
        ("kc_left", 5, &D1),
        ("alpha_c_left", 1, &[0.0]),
        ("fc_right", 2, &[604.0, 605.0]),
        ("cc_right", 2, &[322.0, 238.0]),
        ("kc_right", 5, &D2),
    ];
    let object = mat_object("stereoParams", "stereoParameters");
    let folder = Folder::of(&[
        ("exported.mat", mat(exported.iter().map(mat_matrix).chain([object.clone()]), true)),
        ("toolbox.mat", mat(toolbox.iter().map(mat_matrix), false)),
        ("structure.mat", mat([mat_structure("Cal", &toolbox)], true)),
        ("object.mat", mat([object], true)),
        ("fields.mat", mat([mat_structure("params", &[("RotationOfCamera2", 3, &rotation)])], true)),
        ("hdf5.mat", format!("{:600}", "MATLAB 7.3 MAT-file").into()),
    ]);
    folder.assert_is_the_rig("exported.mat", "mm", "OpenCV");
    folder.assert_is_the_rig("toolbox.mat", "mm", "MATLAB");
    folder.assert_is_the_rig("structure.mat", "mm", "MATLAB");
    for name in ["object.mat", "fields.mat"] {
        fails_saying(&["[K1,D1,K2,D2,R,T] = stereoParametersToOpenCV"], &mut folder.inspect(name, "mm"));
    }
    fails_saying(&["7.3", "'-v7'"], &mut folder.inspect("hdf5.mat", "mm"));
}

#[test]
fn a_refusal_names_what_was_found() {
    let other = npz(&[("lens", 3, &K1), ("pose", 3, &T)], false);
    let crowded = mat(std::iter::repeat_n(mat_matrix(&("x", 1, &[0.0])), 10_001), false);
    let folder = Folder::of(&[
        ("Left.CamCAL", b"CBL\0".into()),
        ("cut.npz", other[..other.len() / 2].into()),
        ("other.npz", other),
        ("crowded.mat", crowded),
    ]);
    fails_saying(&["SeaGIS", "trepang calibrate"], &mut folder.inspect("Left.CamCAL", "mm"));
    fails_saying(&["it has lens, pose", "K1, D1, K2, D2, R and T"], &mut folder.inspect("other.npz", "mm"));
    fails_saying(&["not a whole .npz"], &mut folder.inspect("cut.npz", "mm"));
    fails_saying(&["limit of 10000 variables"], &mut folder.inspect("crowded.mat", "mm"));
    fails_saying(&["Left.CamCAL (passed over", "other.npz (passed over"], &mut folder.inspect(".", "mm"));
    fails_saying(&["it holds notes.txt"], &mut Folder::of(&[("notes.txt", Vec::new())]).inspect(".", "mm"));
}

#[test]
fn a_mangled_binary_file_gives_a_plausible_rig_or_an_error() {
    use trepang_footage::calibration::{CalibrationFile, Unit};
    use trepang_vision::geometry::Size;

    let rotation = rotation();
    let arrays = six(["K1", "D1", "K2", "D2", "R", "T"], &rotation);
    let variables = arrays.iter().map(mat_matrix).chain([mat_structure("notes", &arrays[..1])]);
    let folder = Folder::of(&[]);
    for (name, seed, unit) in [
        ("rig.npz", npz(&arrays, false), Unit::MILLIMETRE),
        ("rig.mat", mat(variables, false), Unit::MILLIMETRE),
        ("rig.json", oak_pair().to_string().into(), Unit::CENTIMETRE),
    ] {
        let read = |bytes: &[u8]| {
            let path = folder.0.path().join(name);
            fs::write(&path, bytes).unwrap();
            CalibrationFile::read(&path, Some(unit))?.bare_rig(Size::new(640, 480))
        };
        read(&seed).unwrap();
        for rig in crate::mutations::mutations(&seed).filter_map(|bytes| read(&bytes).ok()) {
            assert!(rig.baseline() >= 5.0 && rig.left.focal.min() > 0.0 && rig.rotation.matrix().is_orthogonal(1e-9));
        }
    }
}
