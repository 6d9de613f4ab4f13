//! Pairs left images with right ones by what their names share. Order is never used, since a frame may be missing.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};

use super::{
    clock,
    listing::{ImageFile, Partners, StereoFiles},
    serials,
};

/// Past this many, the images that lack the other eye are counted and not named.
const MOST_WARNINGS: usize = 20;

/// `key` gives what is left of a file's name without its side and its ending.
pub fn pair(lefts: &[ImageFile], rights: &[ImageFile], key: impl Fn(&str) -> String) -> Result<Vec<StereoFiles>> {
    let keys = [lefts, rights].map(|files| files.iter().map(|file| key(&file.name)).collect::<Vec<_>>());
    let mut seen = HashMap::new();
    for (right, key) in rights.iter().zip(&keys[1]) {
        if let Some(twin) = seen.insert(key, right) {
            bail!("{} and {} are both the right eye of one frame", twin.name, right.name);
        }
    }
    let (partners, reason) = best_partners(&keys);
    let mut frames = Vec::new();
    let mut alone = Vec::new();
    for (left, partner) in lefts.iter().zip(&partners) {
        match partner {
            Some(right) => frames.push(StereoFiles { first: left.clone(), right: Some(rights[*right].path.clone()) }),
            None => alone.push(left),
        }
    }
    let Some(StereoFiles { first, right: Some(right) }) = frames.first() else {
        bail!(
            "no left image has a right one of the same name: the first are {} and {}. Images are never paired by \
             their order, since one may be missing; rename them so that each pair shares a frame number or a time",
            lefts[0].name,
            rights[0].name
        );
    };
    if let Some(reason) = reason {
        log::info!("the eyes are paired by {reason}, such as {} and {}", first.path.display(), right.display());
    }
    let taken: HashSet<_> = partners.iter().flatten().collect();
    alone.extend(rights.iter().enumerate().filter(|(index, _)| !taken.contains(index)).map(|(_, right)| right));
    for file in alone.iter().take(MOST_WARNINGS) {
        log::warn!("skipped {}: the other eye's image is missing", file.path.display());
    }
    if alone.len() > MOST_WARNINGS {
        log::warn!("skipped {} more images whose other eye is missing", alone.len() - MOST_WARNINGS);
    }
    Ok(frames)
}

/// Gives the rule too, in words, unless it is that of equal names.
fn best_partners(keys: &[Vec<String>; 2]) -> (Partners, Option<&'static str>) {
    let count = |partners: &Partners| partners.iter().flatten().count();
    let mut best = (by_equal_keys(keys), None);
    if 2 * count(&best.0) > keys[0].len().min(keys[1].len()) {
        return best;
    }
    let shortened = serials::without_serials(keys);
    let mut others = Vec::new();
    for keys in &shortened {
        others.push((by_equal_keys(keys), Some("their names without each camera's own part")));
    }
    for keys in [keys].into_iter().chain(&shortened) {
        others.push((clock::by_near_times(keys), Some("the times in their names, which differ slightly")));
    }
    for other in others {
        if count(&other.0) > count(&best.0) {
            best = other;
        }
    }
    best
}

/// A key that two right images share pairs neither.
fn by_equal_keys([lefts, rights]: &[Vec<String>; 2]) -> Partners {
    let mut waiting = HashMap::new();
    for (index, key) in rights.iter().enumerate() {
        waiting.entry(key).and_modify(|shared| *shared = None).or_insert(Some(index));
    }
    lefts.iter().map(|key| waiting.remove(key).flatten()).collect()
}
