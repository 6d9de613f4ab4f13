//! Lists the frames in a folder, and pairs left with right by name, never by position.

mod clock;
mod eyes;
mod listing;
mod pairing;
mod serials;
pub mod sides;

use std::path::Path;

use anyhow::{Result, bail, ensure};
use listing::{IMAGE_ENDINGS, is_image, subfolders};
pub use listing::{ImageFile, StereoFiles, VIDEO_ENDINGS, entries, has_ending, has_image_ending, some_names};
use sides::Split;

use crate::calibration::Side;

fn refuse_svo(path: &Path) -> Result<()> {
    ensure!(
        !has_ending(path, &["svo", "svo2"]),
        "{0} is a ZED recording, which only the ZED SDK opens. Export its frames with the SDK's sample: \
         `ZED_SVO_Export {0} FOLDER/ 2`. For the raw frames that an SN*.conf describes, first change the sample's views \
         to LEFT_UNRECTIFIED and RIGHT_UNRECTIFIED",
        path.display()
    );
    Ok(())
}

/// One file, or a folder's images in natural order: `2.jpg` comes before `10.jpg`.
pub fn images(path: &Path) -> Result<Vec<ImageFile>> {
    if path.is_file() {
        refuse_svo(path)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        return Ok(vec![ImageFile { name, path: path.to_owned() }]);
    }
    let (files, others): (Vec<_>, Vec<_>) = entries(path)?.into_iter().partition(is_image);
    if files.is_empty() {
        bail!(why_no_images(path, &others)?);
    }
    Ok(files)
}

/// Fails with better advice if one of `others` is a recording or a video.
fn why_no_images(folder: &Path, others: &[ImageFile]) -> Result<String> {
    for other in others {
        refuse_svo(&other.path)?;
        ensure!(!has_ending(&other.path, &VIDEO_ENDINGS), "name a video itself, such as {}", other.path.display());
    }
    Ok(format!("{} holds no images ({}); it holds {}", folder.display(), IMAGE_ENDINGS.join(", "), some_names(others)))
}

/// Side-by-side images, a folder for each eye, or both eyes' names in one folder.
pub fn stereo_frames(input: &Path) -> Result<Vec<StereoFiles>> {
    if input.is_file() {
        return Ok(side_by_side(images(input)?));
    }
    let (files, others): (Vec<_>, Vec<_>) = entries(input)?.into_iter().partition(is_image);
    let folders = subfolders(&others);
    let is_plain = |name: &str| folders.iter().any(|folder| folder.name.eq_ignore_ascii_case(name));
    let has_plain_eyes = is_plain("left") && is_plain("right");
    match eyes::find(&folders, files.is_empty()) {
        // A map or a contact sheet may lie beside the eyes' folders, and so may the frames that they were cut from.
        Ok(Some([left, right])) if has_plain_eyes || left.images.len() > files.len() => {
            if !has_plain_eyes {
                log::info!("the left eye is {}, and the right is {}", left.folder.display(), right.folder.display());
            }
            return pairing::pair(&left.images, &right.images, |name| sides::split(sides::stem(name)).rest);
        }
        Err(cause) if files.is_empty() => return Err(cause),
        _ => {}
    }
    if files.is_empty() {
        // An eye's folder that is there but unusable has the more telling fault.
        for folder in folders.iter().filter(|folder| sides::split(&folder.name).side.is_some()) {
            images(&folder.path)?;
        }
        let advice = ". Name the folder that holds the images, or call the two eyes' folders `left` and `right`";
        bail!("{}{}", why_no_images(input, &others)?, if folders.is_empty() { "" } else { advice });
    }
    frames_of_one_folder(files)
}

fn frames_of_one_folder(files: Vec<ImageFile>) -> Result<Vec<StereoFiles>> {
    if let Some(frames) = paired_by(&files, sides::split)? {
        return Ok(frames);
    }
    // Names such as `cam1.jpg` and `cam2.jpg` have no frame number, so they are more likely two frames.
    let stems: Vec<_> = files.iter().map(|file| sides::stem(&file.name)).collect();
    let has_frame_number = |rest: &str| rest.contains(|c: char| c.is_ascii_digit());
    if let Some(cameras) = sides::numbered_pair(&stems)
        && stems.iter().any(|stem| sides::camera_number(stem).is_some_and(|(_, rest)| has_frame_number(&rest)))
        && let Ok(Some(frames)) = paired_by(&files, |stem| cameras.split(stem))
    {
        log::info!("the camera with the lower number is taken for the left eye");
        return Ok(frames);
    }
    if let Some([one, other]) = serials::two_cameras(&stems) {
        log::warn!(
            "the images are taken to be side by side. If {one} and {other} are two cameras, their names do not say \
             which is on the left: move their images into folders called `left` and `right`"
        );
    }
    Ok(side_by_side(files))
}

/// `None` unless most of the names give a side, and both sides occur.
fn paired_by(files: &[ImageFile], split: impl Fn(&str) -> Split) -> Result<Option<Vec<StereoFiles>>> {
    let mut lefts = Vec::new();
    let mut rights = Vec::new();
    let mut strays = Vec::new();
    for file in files {
        match split(sides::stem(&file.name)).side {
            Some(Side::Left) => lefts.push(file.clone()),
            Some(Side::Right) => rights.push(file.clone()),
            None => strays.push(file),
        }
    }
    if lefts.is_empty() || rights.is_empty() || 2 * strays.len() >= files.len() {
        return Ok(None);
    }
    for stray in strays {
        log::warn!("skipped {}: its name says neither left nor right", stray.name);
    }
    pairing::pair(&lefts, &rights, |name| split(sides::stem(name)).rest).map(Some)
}

fn side_by_side(files: Vec<ImageFile>) -> Vec<StereoFiles> {
    files.into_iter().map(|first| StereoFiles { first, right: None }).collect()
}
