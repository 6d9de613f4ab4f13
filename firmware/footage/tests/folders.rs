#![cfg(test)]

use std::fs;

use trepang_footage::folder::stereo_frames;

/// The frames of a folder with these files, as `left` or `left+right`.
fn frames(files: &[&str]) -> Result<Vec<String>, String> {
    let folder = tempfile::tempdir().unwrap();
    for path in files.iter().map(|file| folder.path().join(file)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "").unwrap();
    }
    let frames = stereo_frames(folder.path()).map_err(|error| error.to_string())?;
    let right = |path: std::path::PathBuf| format!("+{}", path.file_name().unwrap().display());
    Ok(frames.into_iter().map(|frame| frame.first.name + &frame.right.map(right).unwrap_or_default()).collect())
}

#[test]
fn frames_come_in_natural_order_without_stray_files() {
    let found = frames(&["10.JPG", "2.jpg", "plongée 1.png", "._2.jpg", "Thumbs.db", "notes/1.jpg"]);
    assert_eq!(found.unwrap(), ["2.jpg", "10.JPG", "plongée 1.png"]);
}

#[test]
fn a_missing_eye_never_shifts_the_pairs() {
    let found = frames(&["Left/1.png", "Left/2.png", "Left/3.png", "Right/1.png", "Right/3.png", "Right/4.png"]);
    assert_eq!(found.unwrap(), ["1.png+1.png", "3.png+3.png"]);
}

#[test]
fn sides_are_read_from_whole_words() {
    assert_eq!(frames(&["left01.jpg", "right01.jpg"]).unwrap(), ["left01.jpg+right01.jpg"]);
    assert_eq!(frames(&["coral_7_L.tif", "coral_7_R.tif"]).unwrap(), ["coral_7_L.tif+coral_7_R.tif"]);
    assert_eq!(frames(&["bright.jpg", "cleft.jpg"]).unwrap(), ["bright.jpg", "cleft.jpg"]);
}

#[test]
fn a_folder_without_frames_says_so() {
    assert!(frames(&["notes.txt"]).unwrap_err().contains("holds no images"));
    assert!(frames(&["left/a.png", "right/b.png"]).unwrap_err().contains("same name"));
}

#[test]
fn the_eyes_folders_may_have_other_names_and_lie_deeper() {
    for [left, right] in [
        ["images_left", "images_right"],
        ["LeftCamera", "RightCamera"],
        ["images/L", "images/R"],
        ["left/images", "right/images"],
        ["mav0/cam0/data", "mav0/cam1/data"],
        ["Camera 1", "Camera 2"],
        ["image_02/data", "image_03/data"],
    ] {
        let found = frames(&[&format!("{left}/7.png"), &format!("{right}/7.jpg"), "depth_left/7.npy", "imu0/data.csv"]);
        assert_eq!(found.unwrap(), ["7.png+7.jpg"], "{left}");
    }
    let kitti = frames(&["image_00/data/0.pgm", "image_01/data/0.pgm", "image_02/data/0.png", "image_03/data/0.jpg"]);
    assert_eq!(kitti.unwrap(), ["0.png+0.jpg"]);
    let beside_a_map = frames(&["map.png", "cam0/1.png", "cam0/2.png", "cam1/1.png", "cam1/2.png"]);
    assert_eq!(beside_a_map.unwrap(), ["1.png+1.png", "2.png+2.png"]);
    assert_eq!(frames(&["1.png", "cam0/1.png", "cam1/1.png"]).unwrap(), ["1.png"]);
}

#[test]
fn folders_that_are_not_just_one_pair_are_refused_by_name() {
    assert!(frames(&["dive1/0.png", "dive2/0.png"]).unwrap_err().contains("it holds dive1, dive2"));
    for files in [
        &["cam0/0.png", "cam1/0.png", "cam2/0.png"][..],
        &["raw_left/0.png", "raw_right/0.png", "rect_left/0.png", "rect_right/0.png"],
        &["a/left/0.png", "a/right/0.png", "b/left/0.png", "b/right/0.png"],
    ] {
        assert!(frames(files).unwrap_err().contains("more than one stereo pair"), "{files:?}");
    }
}

#[test]
fn each_cameras_own_part_of_a_name_is_left_out_and_a_missing_frame_shifts_nothing() {
    for names in [
        ["left/0000#_T12000#.000_AB-800GE_00-0C-40.jpg", "right/0000#_T12000#.000_AM-800GE_00-0C-20.jpg"],
        ["left/22334455-000#.png", "right/22334466-000#.png"],
        ["left/dive-#-4711.png", "right/dive-#-4712.png"],
        ["cam0/cam0_#.png", "cam1/cam1_#.png"],
        ["PR_08081#_570_LC16.png", "PR_08081#_570_RM16.png"],
        ["#_cam1.png", "#_cam2.png"],
        ["left/170000000#000120.png", "right/170000000#000450.png"],
    ] {
        let name = |eye: usize, frame: u8| names[eye].replace('#', &frame.to_string());
        let files = [name(0, 1), name(0, 2), name(0, 4), name(1, 2), name(1, 3), name(1, 4)];
        let file_name = |eye, frame| name(eye, frame).rsplit('/').next().unwrap().to_owned();
        let expected = [2, 4].map(|frame| format!("{}+{}", file_name(0, frame), file_name(1, frame)));
        assert_eq!(frames(&files.each_ref().map(String::as_str)).unwrap(), expected);
    }
    assert_eq!(
        frames(&["left/1_T12_AA-01.jpg", "right/1_T12_BB-02.jpg"]).unwrap(),
        ["1_T12_AA-01.jpg+1_T12_BB-02.jpg"]
    );
}

#[test]
fn names_that_share_no_frame_are_never_paired() {
    for files in [
        &["left/dive1_0001.png", "right/dive1_0002.png"][..],
        &["left/dive1_0001_AA.png", "right/dive1_0002_BB.png"],
        &["left/GOPR0012.jpg", "left/GOPR0013.jpg", "right/GOPR0347.jpg", "right/GOPR0348.jpg"],
        &["left/0000000030.png", "left/0000000060.png", "right/0000000031.png", "right/0000000061.png"],
        &["left/1700000000000.png", "left/1700000000100.png", "right/1700000000040.png", "right/1700000000140.png"],
    ] {
        assert!(frames(files).unwrap_err().contains("never paired by their order"), "{files:?}");
    }
}
