#![cfg(test)]

use std::fs;

use trepang_service::folder::stereo_frames;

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
