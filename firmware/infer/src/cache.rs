//! Compiled engines on disk: one folder for each combination of things that an engine depends on.
//!
//! Providers write their files in place, and do not always notice a stale or half-written one. So a
//! folder counts only while its seal, written last, matches what is in it. Anything else is rebuilt.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};

const SEAL: &str = "seal";

pub struct EngineCache {
    pub folder: PathBuf,
    /// Keeps `doctor` and the service from building into one folder at once.
    _lock: File,
}

fn fingerprint(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let digest = parts.into_iter().fold(Sha256::new(), |digest, part| digest.chain_update(Sha256::digest(part)));
    digest.finalize()[..12].iter().map(|byte| format!("{byte:02x}")).collect()
}

impl EngineCache {
    pub fn open(root: &Path, depends_on: &[&[u8]]) -> io::Result<Self> {
        let folder = root.join(fingerprint(depends_on));
        fs::create_dir_all(&folder)?;
        let lock = File::open(&folder)?;
        lock.lock()?;
        let cache = Self { folder, _lock: lock };
        if !cache.is_sealed() {
            cache.discard()?;
        }
        Ok(cache)
    }

    fn files(&self) -> io::Result<Vec<PathBuf>> {
        let mut files = self.folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        files.retain(|file| file.is_file() && !file.ends_with(SEAL));
        files.sort();
        Ok(files)
    }

    fn contents(&self) -> io::Result<String> {
        let each = self.files()?.into_iter().map(|file| Ok(fingerprint([fs::read(file)?])));
        Ok(fingerprint(each.collect::<io::Result<Vec<_>>>()?))
    }

    pub fn is_sealed(&self) -> bool {
        fs::read_to_string(self.folder.join(SEAL))
            .is_ok_and(|seal| self.contents().is_ok_and(|contents| contents == seal))
    }

    pub fn discard(&self) -> io::Result<()> {
        self.files()?.into_iter().try_for_each(fs::remove_file)
    }

    /// Call once the engine has been built and has run.
    pub fn seal(&self) -> io::Result<()> {
        if self.is_sealed() {
            return Ok(());
        }
        fs::write(self.folder.join(SEAL), self.contents()?)?;
        let all = self.files()?.into_iter().chain([self.folder.join(SEAL), self.folder.clone()]);
        all.into_iter().try_for_each(|path| File::open(path)?.sync_all())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_engine_is_kept_only_if_sealed_whole_and_built_from_the_same_things() {
        let root = tempfile::tempdir().unwrap();
        let engine = |depends_on: &[&[u8]]| EngineCache::open(root.path(), depends_on).unwrap().folder.join("engine");
        let build = |seal: bool| {
            let cache = EngineCache::open(root.path(), &[b"model", b"fp16"]).unwrap();
            fs::write(cache.folder.join("engine"), "kernels").unwrap();
            seal.then(|| cache.seal().unwrap());
        };
        build(false);
        assert!(!engine(&[b"model", b"fp16"]).exists(), "the power failed during the build");
        build(true);
        assert!(engine(&[b"model", b"fp16"]).exists());
        assert!(!engine(&[b"model", b"fp32"]).exists() && !engine(&[b"modelf", b"p16"]).exists());
        fs::write(engine(&[b"model", b"fp16"]), "kern\0\0\0").unwrap();
        assert!(!engine(&[b"model", b"fp16"]).exists(), "the seal reached the disk and the engine did not");
    }
}
