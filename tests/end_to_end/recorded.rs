//! Frames and videos, as people save them.

use std::{fs, path::Path, process::Command, sync::LazyLock};

use image::{DynamicImage, GenericImage, RgbImage};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{frames::encode, harness::*};

const TAKEN: usize = 3;

static EXPECTED: LazyLock<Vec<Value>> = LazyLock::new(|| succeed(&mut replay_curves(&DIVE)).records("frame"));

fn side_by_side(index: usize) -> RgbImage {
    let mut both = RgbImage::new(2560, 720);
    for (side, x) in [("left", 0), ("right", 1280)] {
        both.copy_from(&image::open(DIVE.join(format!("{side}/{index:04}.jpg"))).unwrap().into_rgb8(), x, 0).unwrap();
    }
    both
}

/// Replays `input`, whose frames have these names and show these frames of the shared dive.
fn measures_as_the_dive(input: &Path, frames: &[(Value, usize)]) -> Outcome {
    let (truth, file) = (true_curves(), tempfile::NamedTempFile::new().unwrap());
    let drawn = frames.iter().map(|(name, index)| json!({"frame": name, "animals": truth["frames"][index]["animals"]}));
    fs::write(&file, json!({"frames": drawn.collect::<Vec<_>>()}).to_string()).unwrap();
    let mut command = trepang("replay");
    command.arg(input).arg("--calib").arg(&*DIVE).args(["--optics", "flat-port:8,8", "--json", "--curves"]);
    let outcome = succeed(command.arg(file.path()));
    assert_eq!(outcome.records("frame").len(), frames.len(), "{input:?}: {}", outcome.stderr);
    for (record, (name, index)) in outcome.records("frame").iter().zip(frames) {
        assert_eq!((&record["frame"], &record["faults"]), (name, &json!([])), "{input:?}");
        let [found, expected] = [record, &EXPECTED[*index]].map(|frame| number(&frame["animals"][0]["length_mm"]));
        assert!((found / expected - 1.0).abs() < 0.02, "{input:?} {name}: {found}, not {expected}");
    }
    outcome
}

fn video(name: &str, options: &str) -> TempDir {
    let (folder, mut ffmpeg) = (tempfile::tempdir().unwrap(), Command::new("ffmpeg"));
    for side in ["left", "right"] {
        ffmpeg.args(["-framerate", "5", "-i"]).arg(DIVE.join(side).join("%04d.jpg"));
    }
    ffmpeg.args(["-frames:v", &TAKEN.to_string()]).args(options.split(' '));
    succeed(ffmpeg.arg(folder.path().join(name)));
    folder
}

#[test]
fn every_kind_of_image_measures_alike() {
    let colour = DynamicImage::from(side_by_side(0));
    let mut twelve_bits = colour.to_luma16();
    twelve_bits.iter_mut().for_each(|value| *value >>= 4);
    let images = [
        ("plongée 1.PNG", colour.to_rgba8().into()),
        ("deep.png", colour.to_luma_alpha16().into()),
        ("deep.TIFF", colour.to_rgb16().into()),
        ("twelve.tif", twelve_bits.into()),
        ("a.Bmp", colour.clone()),
        ("a.pgm", colour.to_luma8().into()),
        ("grey.JPEG", DynamicImage::from(colour.to_luma8())),
    ];
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("webcam.jpg"), encode(&colour.to_rgb8(), "mjpeg", 0)).unwrap();
    images.iter().for_each(|(name, image)| image.save(folder.path().join(name)).unwrap());
    for name in images.iter().map(|(name, _)| *name).chain(["webcam.jpg"]) {
        measures_as_the_dive(&folder.path().join(name), &[(name.into(), 0)]);
    }
}

#[test]
fn left_and_right_names_pair_up_in_natural_order_among_stray_files() {
    let folder = tempfile::tempdir().unwrap();
    for (index, number) in [9, 10, 11].into_iter().enumerate() {
        for (side, word) in [("left", "Left"), ("right", "Right")] {
            let name = format!("récif 2 cam{word}{number}.JPG");
            fs::copy(DIVE.join(format!("{side}/{index:04}.jpg")), folder.path().join(name)).unwrap();
        }
    }
    for stray in ["Thumbs.db", "._récif 2 camLeft9.JPG", "map.png", "récif 2 camRight10.JPG"] {
        fs::write(folder.path().join(stray), "").unwrap();
    }
    let frames = [(json!("récif 2 camLeft9.JPG"), 0), (json!("récif 2 camLeft11.JPG"), 2)];
    assert!(measures_as_the_dive(folder.path(), &frames).stderr.contains("skipped récif 2 camLeft10.JPG"));
}

#[test]
fn a_video_gives_each_frame_once_at_its_own_rate() {
    let h264 = "-c:v libx264 -preset veryfast -crf 14";
    let cases = [
        ("plongée: 100%d.MP4", format!("-filter_complex hstack {h264}"), 0.4),
        ("gap.mkv", format!("-filter_complex hstack,setpts=PTS*N {h264}"), 0.8),
        ("a.avi", "-filter_complex hstack -c:v mjpeg -q:v 2".to_owned(), 0.4),
    ];
    let frames: Vec<_> = (0..TAKEN).map(|index| (json!(index), index)).collect();
    for (name, options, last_time_s) in cases {
        let records = measures_as_the_dive(&video(name, &options).path().join(name), &frames).records("frame");
        assert_eq!(records[TAKEN - 1]["time_s"], last_time_s, "{name}");
    }
}

#[test]
fn a_pause_in_a_video_keeps_its_length_unless_a_rate_is_given() {
    let folder = video("paused.mkv", "-filter_complex hstack,setpts=PTS+eq(N\\,2)*60/TB -vsync vfr -c:v mjpeg -q:v 2");
    let path = folder.path().join("paused.mkv");
    let times =
        |outcome: Outcome| -> Vec<_> { outcome.records("frame").iter().map(|it| number(&it["time_s"])).collect() };
    let frames: Vec<_> = (0..TAKEN).map(|index| (json!(index), index)).collect();
    assert_eq!(times(measures_as_the_dive(&path, &frames)), [0.0, 0.2, 60.4]);
    let curves = folder.path().join("curves.json");
    fs::write(&curves, json!({"frames": [{"frame": 2.0, "animals": []}]}).to_string()).unwrap();
    assert_eq!(times(succeed(replay(&path).arg("--curves").arg(curves))), [0.0, 0.2, 0.4]);
}

#[test]
fn a_rotation_tag_is_applied_unless_it_would_stand_the_eyes_on_end() {
    // A track's matrix in an MP4 header, from `a` to `d`. ffmpeg's option for writing one differs between versions.
    let matrix = |[a, b, c, d]: [i32; 4]| [a, b, 0, c, d].map(|entry| (entry << 16).to_be_bytes()).concat();
    let frames: Vec<_> = (0..TAKEN).map(|index| (json!(index), index)).collect();
    for (stored, tag, said) in [
        ("hflip,vflip", [-1, 0, 0, -1], "180 degrees, so its frames are turned"),
        ("transpose=cclock", [0, 1, -1, 0], "270 degrees, so its frames are turned"),
        ("null", [0, 1, -1, 0], "270 degrees, which is ignored"),
    ] {
        let folder = video("a.mp4", &format!("-filter_complex hstack,{stored} -c:v mjpeg -q:v 2"));
        let path = folder.path().join("a.mp4");
        let mut bytes = fs::read(&path).unwrap();
        let upright = matrix([1, 0, 0, 1]);
        let place = bytes.windows(upright.len()).rposition(|window| window == upright).unwrap();
        bytes[place..][..upright.len()].copy_from_slice(&matrix(tag));
        fs::write(&path, bytes).unwrap();
        let stderr = measures_as_the_dive(&path, &frames).stderr;
        assert!(stderr.contains(said), "{stderr}");
    }
}

#[test]
fn eyes_in_other_peoples_folders_measure_alike_with_a_frame_missing() {
    for names in [
        ["images_left/#_AA-01.jpg", "images_right/#_BB-02.jpg"],
        ["mav0/cam0/data/#.jpg", "mav0/cam1/data/#.jpg"],
        ["PR_#_LC16.jpg", "PR_#_RM16.jpg"],
    ] {
        let folder = tempfile::tempdir().unwrap();
        let path = |eye: usize, index: usize| folder.path().join(names[eye].replace('#', &format!("100{index}")));
        for (eye, side, taken) in [(0, "left", &[0, 1, 2][..]), (1, "right", &[0, 2])] {
            fs::create_dir_all(path(eye, 0).parent().unwrap()).unwrap();
            for index in taken {
                fs::copy(DIVE.join(format!("{side}/{index:04}.jpg")), path(eye, *index)).unwrap();
            }
        }
        let frames = [0, 2].map(|index| (json!(path(0, index).file_name().unwrap().to_str()), index));
        assert!(measures_as_the_dive(folder.path(), &frames).stderr.contains("1001"));
    }
}

#[test]
fn detect_reads_a_video_and_a_cut_one_gives_what_it_holds() {
    let folder = video("a.mkv", "-map 0 -c:v mjpeg -q:v 2");
    let (path, detect) = (folder.path().join("a.mkv"), |path| succeed(trepang("detect").arg(path).arg("--json")));
    let whole = detect(&path).records("frame");
    assert!(whole.len() == TAKEN && whole[2]["frame"] == 2);
    assert!(whole[0]["animals"].as_array().unwrap().iter().any(|animal| animal["class"] == "sea_cucumber"));
    let bytes = fs::read(&path).unwrap();
    fs::write(&path, &bytes[..bytes.len() * 5 / 6]).unwrap();
    let cut = detect(&path);
    assert!(cut.records("frame") == whole[..2] && cut.stderr.contains("a.mkv"), "{}", cut.stderr);
}

#[test]
fn detect_draws_one_overlay_for_each_second_of_a_video() {
    let folder = video("a.mkv", "-map 0 -c:v mjpeg -q:v 2");
    for (choice, count) in [("second", 1), ("all", TAKEN)] {
        succeed(trepang("detect").args(["a.mkv", "--out", choice, "--overlays", choice]).current_dir(&folder));
        assert_eq!(folder.path().join(choice).join("overlays").read_dir().unwrap().count(), count);
    }
}

#[test]
fn a_video_that_changes_size_is_never_rescaled() {
    let folder = tempfile::tempdir().unwrap();
    for (index, width) in [64, 64, 32, 32, 32, 32].into_iter().enumerate() {
        RgbImage::new(width, 32).save(folder.path().join(format!("{index}.jpg"))).unwrap();
    }
    succeed(Command::new("ffmpeg").args(["-i", "%d.jpg", "-c", "copy", "a.avi"]).current_dir(&folder));
    let outcome = succeed(trepang("detect").arg(folder.path().join("a.avi")).arg("--json"));
    assert!(outcome.records("frame").len() <= 2 && outcome.stderr.contains("skipped 5"), "{}", outcome.stderr);
}

#[test]
fn what_cannot_be_read_gets_a_message_that_says_what_to_do() {
    for (name, expected) in [("dive.SVO", "ZED_SVO_Export"), ("dive.svo2", "ZED_SVO_Export"), ("dive.mp4", "video")] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        fs::write(&path, "not a picture").unwrap();
        for input in [&path, folder.path()] {
            fails_saying(&[name, expected], &mut replay(input));
            fails_saying(&[name, expected], trepang("detect").arg(input));
        }
    }
}

#[test]
fn a_missing_ffmpeg_is_named() {
    // An emulator is found on the same path.
    if std::env::var_os("TREPANG_TEST_RUNNER").is_none() {
        fails_saying(&["install the ffmpeg package"], replay("dive.mp4".as_ref()).env("PATH", "/nowhere"));
    }
}
