//! Finds the folders of the two eyes, such as `images_left` and `images_right`, or `cam0/data` and `cam1/data`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail};

use super::{
    listing::{ImageFile, entries, is_image, subfolders},
    sides,
};
use crate::calibration::Side;

/// How many folders may lie between the input and an eye's folder, as EuRoC's `mav0` does.
const MOST_WRAPPERS: usize = 2;
/// A number after one of these words is a camera's. One after `dive` or `images` is not.
const CAMERA_WORDS: [&str; 4] = ["cam", "camera", "image", "img"];
/// KITTI has a grey pair, and then the colour pair that a detector needs.
const KITTI_CAMERAS: [u32; 4] = [0, 1, 2, 3];

pub struct Eye {
    pub folder: PathBuf,
    pub images: Vec<ImageFile>,
}

impl Eye {
    /// The images in `folder`, or else those of its only subfolder that has any.
    fn read(folder: &Path) -> Option<Self> {
        let images_in = |folder: &Path| {
            let images: Vec<_> = entries(folder).ok()?.into_iter().filter(is_image).collect();
            (!images.is_empty()).then(|| Self { folder: folder.to_owned(), images })
        };
        images_in(folder).or_else(|| {
            let inside = subfolders(&entries(folder).ok()?);
            let mut eyes = inside.iter().filter_map(|subfolder| images_in(&subfolder.path));
            eyes.next().filter(|_| eyes.next().is_none())
        })
    }
}

/// The left and the right eye among `folders`, or further down if `may_descend`.
pub fn find(folders: &[ImageFile], may_descend: bool) -> Result<Option<[Eye; 2]>> {
    let mut level = vec![folders.to_vec()];
    for _ in 0..=MOST_WRAPPERS {
        let mut pairs: Vec<_> = level.iter().flat_map(|siblings| pairs_among(siblings)).collect();
        if let [[one, _], [other, _], ..] = &pairs[..] {
            bail!(
                "there is more than one stereo pair, such as those of {} and {}. Name the folder of one pair, or move \
                 or link the two folders that you want into a folder of their own, as `left` and `right`",
                one.folder.display(),
                other.folder.display()
            );
        }
        if !pairs.is_empty() || !may_descend {
            return Ok(pairs.pop());
        }
        level = level
            .iter()
            .flatten()
            .filter_map(|folder| entries(&folder.path).ok())
            .map(|all| subfolders(&all))
            .collect();
    }
    Ok(None)
}

fn pairs_among(siblings: &[ImageFile]) -> Vec<[Eye; 2]> {
    let read = |[left, right]: [&ImageFile; 2]| Some([Eye::read(&left.path)?, Eye::read(&right.path)?]);
    // Plain `left` and `right` are taken before such as `left_rectified` and `right_rectified`.
    let plain = |name| siblings.iter().find(|folder| folder.name.eq_ignore_ascii_case(name));
    if let Some(pair) = plain("left").zip(plain("right")).and_then(|pair| read(pair.into())) {
        return vec![pair];
    }
    let named: Vec<_> = named_pairs(siblings).into_iter().filter_map(read).collect();
    if !named.is_empty() {
        return named;
    }
    numbered_pairs(siblings).into_iter().filter_map(read).collect()
}

fn named_pairs(siblings: &[ImageFile]) -> Vec<[&ImageFile; 2]> {
    let mut lefts = Vec::new();
    let mut rights = BTreeMap::new();
    for folder in siblings {
        let name = sides::split(&folder.name);
        match name.side {
            Some(Side::Left) => lefts.push((name.rest, folder)),
            Some(Side::Right) => drop(rights.insert(name.rest, folder)),
            None => {}
        }
    }
    lefts.into_iter().filter_map(|(rest, left)| Some([left, *rights.get(&rest)?])).collect()
}

/// Each two cameras whose numbers follow each other, so that a rig of three gives two pairs and is refused.
fn numbered_pairs(siblings: &[ImageFile]) -> Vec<[&ImageFile; 2]> {
    let mut rigs = BTreeMap::<String, BTreeMap<u32, &ImageFile>>::new();
    for folder in siblings {
        if let Some((number, rest)) = sides::number_after(&CAMERA_WORDS, &folder.name) {
            rigs.entry(rest).or_default().insert(number, folder);
        }
    }
    let mut pairs = Vec::new();
    for (name, mut cameras) in rigs {
        if name == "image_" && cameras.keys().eq(&KITTI_CAMERAS) {
            cameras = cameras.split_off(&KITTI_CAMERAS[2]);
        }
        for (number, left) in &cameras {
            let right = number.checked_add(1).and_then(|next| cameras.get(&next));
            pairs.extend(right.map(|right| [*left, *right]));
        }
    }
    pairs
}
