//! Chooses the reader of a file of labels by its name's ending.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::{coco, labels::Labels, ultralytics};

impl Labels {
    /// `split` chooses within an Ultralytics set.
    pub fn read(path: &Path, split: &str) -> Result<Self> {
        let read = || {
            let labels = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
                Some("json") => coco::read(path)?,
                Some("yaml" | "yml") => ultralytics::read(path, split)?,
                _ => bail!(
                    "expected a COCO .json file or an Ultralytics data.yaml. For folders of `images` and `labels` \
                     that have none, write a data.yaml beside them with two lines: `val: images`, and the classes \
                     in order, as in `names: [sea_cucumber]`"
                ),
            };
            ensure!(labels.photos.iter().any(|photo| !photo.labels.is_empty()), "no image has a label");
            Ok(labels)
        };
        read().with_context(|| format!("cannot use the labels {}", path.display()))
    }
}
