//! A folder that a command writes in, and the `earlier-N` folders that keep what was in the way.

use std::{
    fs::{self, File, Permissions},
    io::{BufWriter, ErrorKind, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;

use super::is_taken;

const EARLIER: &str = "earlier-";
/// As for any new file. The user's umask takes away from it.
const FILE_MODE: u32 = 0o666;

/// Names are relative to the folder. Clones share one `earlier-N`, so all that one command sets aside stays together.
#[derive(Clone)]
pub struct OutputFolder {
    path: PathBuf,
    aside: Arc<OnceLock<PathBuf>>,
}

impl OutputFolder {
    /// The folder is made when the first file is written.
    pub fn at(path: &Path) -> Self {
        let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
        Self { path: path.to_owned(), aside: Arc::default() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path.join(name)
    }

    pub fn create_subfolder(&self, name: &str) -> Result<PathBuf> {
        let path = self.join(name);
        fs::create_dir_all(&path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(path)
    }

    /// Writes a file. Another file of that name is set aside.
    pub fn save(&self, name: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
        let path = self.join(&name);
        let is_same_size = path.metadata().is_ok_and(|file| file.is_file() && file.len() == bytes.len() as u64);
        if is_same_size && fs::read(&path).is_ok_and(|old| old == bytes) {
            return Ok(());
        }
        let save = || {
            let draft = draft(&path, |out| Ok(out.write_all(bytes)?))?;
            self.set_aside(&name)?;
            draft.persist(&path)?;
            anyhow::Ok(())
        };
        save().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Writes over a file that holds nothing of its own, or that has been copied aside. A full disk or a power cut
    /// leaves the old file whole.
    pub fn replace(&self, name: &str, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let path = self.join(name);
        let replace = || {
            let draft = draft(&path, write)?;
            draft.as_file().sync_all()?;
            draft.persist(&path)?;
            anyhow::Ok(())
        };
        replace().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Moves a file, if there is one, to this command's `earlier-N`.
    pub fn set_aside(&self, name: impl AsRef<Path>) -> Result<()> {
        let path = self.join(&name);
        if !is_taken(&path) {
            return Ok(());
        }
        let place = self.place_aside(name.as_ref(), &path)?;
        fs::rename(&path, &place).with_context(|| format!("cannot move {} to {}", path.display(), place.display()))
    }

    /// Copies a file, if there is one, to this command's `earlier-N`, unless that has an older one already.
    pub fn copy_aside(&self, name: impl AsRef<Path>) -> Result<()> {
        let path = self.join(&name);
        let is_kept = self.aside.get().is_some_and(|aside| is_taken(&aside.join(&name)));
        if is_kept || !path.exists() {
            return Ok(());
        }
        let place = self.place_aside(name.as_ref(), &path)?;
        let copy = fs::copy(&path, &place).and_then(|_| File::open(&place)?.sync_all());
        copy.with_context(|| format!("cannot copy {} to {}", path.display(), place.display()))
    }

    /// The `earlier-N` folders, latest first.
    pub fn earlier(&self) -> Result<Vec<PathBuf>> {
        Ok(self.earlier_numbers()?.into_iter().rev().map(|number| self.earlier_path(number)).collect())
    }

    fn earlier_path(&self, number: u64) -> PathBuf {
        self.join(format!("{EARLIER}{number}"))
    }

    fn earlier_numbers(&self) -> Result<Vec<u64>> {
        let mut numbers = Vec::new();
        for entry in self.path.read_dir().with_context(|| format!("cannot read {}", self.path.display()))? {
            let name = entry?.file_name();
            let number = name.to_str().and_then(|name| name.strip_prefix(EARLIER)?.parse::<u32>().ok());
            numbers.extend(number.map(u64::from));
        }
        numbers.sort_unstable();
        Ok(numbers)
    }

    /// Where the file at `path` is to be kept.
    fn place_aside(&self, name: &Path, path: &Path) -> Result<PathBuf> {
        let kind = path.symlink_metadata()?.file_type();
        if !kind.is_file() && !kind.is_symlink() {
            bail!("{} is in the way, and is not a plain file", path.display());
        }
        let aside = match self.aside.get() {
            Some(aside) => aside,
            None => {
                let aside = self.create_aside()?;
                log::info!("earlier files that were in the way are kept in {}", aside.display());
                self.aside.get_or_init(|| aside)
            }
        };
        let place = aside.join(name);
        super::ensure_unused(&place)?;
        place.parent().map_or(Ok(()), fs::create_dir_all)?;
        Ok(place)
    }

    fn create_aside(&self) -> Result<PathBuf> {
        let mut number = self.earlier_numbers()?.last().copied().unwrap_or(0);
        loop {
            number += 1;
            let aside = self.earlier_path(number);
            match fs::create_dir(&aside) {
                // Another command has just taken this number.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                created => {
                    return created.with_context(|| format!("cannot create {}", aside.display())).map(|()| aside);
                }
            }
        }
    }
}

/// A new file beside `path`, under a name that nothing else has. It is deleted if it is dropped.
fn draft(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<NamedTempFile> {
    let folder = path.parent().context("it is in no folder")?;
    fs::create_dir_all(folder)?;
    let draft = tempfile::Builder::new().permissions(Permissions::from_mode(FILE_MODE)).tempfile_in(folder)?;
    let mut out = BufWriter::new(draft.as_file());
    write(&mut out)?;
    out.flush()?;
    drop(out);
    Ok(draft)
}
