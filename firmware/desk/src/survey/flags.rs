//! A `flags` cell, in which a person may have typed flags, or words of their own.

use trepang_footage::records::flag_names;
use trepang_wire::Flags;

#[derive(Default)]
pub struct FlagsCell {
    pub flags: Vec<String>,
    /// All that is not a flag, as it was typed.
    pub remark: String,
}

impl FlagsCell {
    /// `measured` are the camera's own flags for this animal, which count even if this release does not know them.
    pub fn parse(cell: &str, measured: &str) -> Self {
        let mut known = flag_names(Flags::all());
        known.extend(measured.split_whitespace().map(String::from));
        let as_flag = |words: &[&str]| {
            let name = words.join("_").to_lowercase().replace('-', "_");
            known.contains(&name).then_some(name)
        };
        let mut flags = Vec::new();
        let mut remarks = Vec::new();
        for phrase in cell.split([',', ';', '|']) {
            let words: Vec<_> = phrase.split_whitespace().collect();
            if let Some(only_flags) = all_flags(&words, &as_flag) {
                flags.extend(only_flags);
                continue;
            }
            // In a sentence, "covered" may be a plain word, as in "not covered", but "cut_off" is not.
            let is_spelled_as_flag = |word: &&str| word.contains('_') && as_flag(&[word]).is_some();
            let (named, others): (Vec<_>, Vec<_>) = words.into_iter().partition(is_spelled_as_flag);
            flags.extend(named.into_iter().filter_map(|word| as_flag(&[word])));
            remarks.push(others.join(" "));
        }
        let remark = if flags.is_empty() { cell.into() } else { remarks.join(", ") };
        Self { flags, remark }
    }
}

/// `None` unless every word belongs to a flag. The report writes `cut_off` as "cut off", so people type that too.
fn all_flags(mut words: &[&str], as_flag: &impl Fn(&[&str]) -> Option<String>) -> Option<Vec<String>> {
    const MOST_WORDS_IN_A_FLAG: usize = 4;
    let mut flags = Vec::new();
    while !words.is_empty() {
        let mut sizes = 1..=words.len().min(MOST_WORDS_IN_A_FLAG);
        let (flag, size) = sizes.find_map(|size| Some((as_flag(&words[..size])?, size)))?;
        flags.push(flag);
        words = &words[size..];
    }
    Some(flags)
}
