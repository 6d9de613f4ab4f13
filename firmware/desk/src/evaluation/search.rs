//! Finds the pictures that a label file names, when they are not where it says.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use trepang_footage::folder;
use walkdir::WalkDir;

use super::labels;

const PICTURE_FOLDERS: [&str; 7] = ["images", "image", "imgs", "img", "pictures", "photos", "jpegimages"];
const LABEL_FOLDER_PREFIXES: [&str; 3] = ["ann", "label", "json"];
const SPLITS: [&str; 3] = ["train", "val", "test"];
/// The search goes this many levels down, and gives up after this many files.
const DEEPEST: usize = 5;
const MOST_FILES: usize = 2_000_000;

/// The path of each of `names`, which `label_file` gives as relative to one of `bases`.
///
/// Only if none is there are they looked for around the file: one that is merely missing must not be replaced by
/// another of its name.
pub fn locate(names: &[&str], bases: &[&Path], label_file: &Path) -> Result<Vec<PathBuf>> {
    let under = |base: &Path| names.iter().map(|name| labels::under(base, name)).collect::<Vec<_>>();
    if let Some(stated) = bases.iter().map(|base| under(base)).find(|paths| paths.iter().any(|path| path.is_file())) {
        return Ok(stated);
    }
    let Some(first_name) = names.first() else { return Ok(Vec::new()) };
    let search = Search::around(&label_file.canonicalize()?)?;
    let mut paths = under(label_file.parent().unwrap_or(label_file));
    let mut claims = HashMap::new();
    let mut example = None;
    for (name, path) in names.iter().zip(&mut paths) {
        let Some(found) = search.best(name)? else { continue };
        if let Some(other) = claims.insert(found, name).filter(|other| *other != name) {
            bail!("{other} and {name} would both be {}; keep the pictures' own folders", found.display());
        }
        example.get_or_insert((name, found));
        found.clone_into(path);
    }
    let Some((name, found)) = example else {
        bail!(
            "none of its {} pictures, such as {first_name:.200}, was found in {}. Put the pictures in a folder called \
             `images` beside the label file",
            names.len(),
            search.root.display()
        );
    };
    log::info!("the pictures are not where the labels say, so {name} is taken to be {}", found.display());
    Ok(paths)
}

/// The pictures around a label file.
struct Search {
    root: PathBuf,
    /// The label file's name in lower case, which may hold the name of its pictures' folder.
    stem: String,
    split: Option<&'static str>,
    by_file_name: HashMap<String, Vec<Candidate>>,
}

struct Candidate {
    path: PathBuf,
    /// From the picture's own up to where the search began, in lower case.
    folders: Vec<String>,
}

impl Search {
    fn around(label_file: &Path) -> Result<Self> {
        let home = label_file.parent().unwrap_or(label_file);
        let is_for_labels =
            |folder: &&Path| LABEL_FOLDER_PREFIXES.iter().any(|start| name_of(folder).starts_with(start));
        // Beside a folder of labels anything may hold the pictures. Beside another folder lie unrelated sets.
        let set_folder = home.ancestors().take(2).find(is_for_labels).and_then(Path::parent);
        let root = set_folder.unwrap_or(home);
        let stem = label_file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let split = split_in(&stem).or(split_in(&name_of(home)));
        let mut search = Self { root: root.to_owned(), stem, split, by_file_name: HashMap::new() };
        search.add(root)?;
        if search.by_file_name.is_empty()
            && let Some(Ok(siblings)) = root.parent().map(Path::read_dir)
        {
            for sibling in siblings.flatten().filter(|entry| PICTURE_FOLDERS.contains(&&*name_of(&entry.path()))) {
                search.add(&sibling.path())?;
            }
        }
        Ok(search)
    }

    fn add(&mut self, top: &Path) -> Result<()> {
        let is_shown = |entry: &walkdir::DirEntry| entry.depth() == 0 || !name_of(entry.path()).starts_with('.');
        let walk = WalkDir::new(top).max_depth(DEEPEST).follow_links(true).sort_by_file_name();
        for (count, entry) in walk.into_iter().filter_entry(is_shown).flatten().enumerate() {
            ensure!(
                count < MOST_FILES,
                "its pictures are not where it says, and {} has too many files to search; give the set its own folder",
                top.display()
            );
            if folder::has_image_ending(entry.path()) {
                let folders =
                    entry.path().ancestors().skip(1).take(entry.depth().saturating_sub(1)).map(name_of).collect();
                let same_name = self.by_file_name.entry(name_of(entry.path())).or_default();
                same_name.push(Candidate { path: entry.into_path(), folders });
            }
        }
        Ok(())
    }

    /// The picture whose path ends most like `name`, and then the one in the folder that suits the label file.
    fn best(&self, name: &str) -> Result<Option<&Path>> {
        // Label Studio names a local file as `/data/local-files/?d=folder/picture.jpg`.
        let name_in_parts = name.trim().to_lowercase().replace("?d=", "");
        let mut parts = name_in_parts.rsplit(['/', '\\']);
        let Some(candidates) = parts.next().and_then(|file| self.by_file_name.get(file)) else { return Ok(None) };
        let mut ranked = Vec::new();
        for candidate in candidates {
            let shared = candidate.folders.iter().zip(parts.clone()).take_while(|(one, other)| one == other).count();
            let others = &candidate.folders[shared..];
            let split = others.iter().find_map(|folder| split_in(folder));
            if self.split.is_some() && split.is_some() && split != self.split {
                continue;
            }
            let is_named = others.iter().any(|folder| self.stem.contains(folder));
            let is_of_split = split.is_some() && split == self.split;
            let is_for_pictures = others.iter().any(|folder| PICTURE_FOLDERS.contains(&folder.as_str()));
            ranked.push(((shared, is_named, is_of_split, is_for_pictures), candidate.path.as_path()));
        }
        let best_rank = ranked.iter().map(|(rank, _)| *rank).max();
        ranked.retain(|(rank, _)| Some(*rank) == best_rank);
        if let [(_, one), (_, other), ..] = ranked[..] {
            bail!(
                "{name:.200} could be {} or {}; put the label file in the folder of its pictures",
                one.display(),
                other.display()
            );
        }
        Ok(ranked.first().map(|(_, path)| *path))
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The split that a name such as `instances_val2017` or `valid` stands for.
fn split_in(name: &str) -> Option<&'static str> {
    let mut words = name.split(|c: char| !c.is_alphabetic());
    words.find_map(|word| SPLITS.into_iter().find(|split| word.starts_with(split)))
}
