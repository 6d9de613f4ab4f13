//! `key=value` lines under optional `[sections]`, in any letter case.

use std::collections::HashMap;

use super::CalibrationError;

pub struct Entries<'a> {
    /// Every line and value for a section and key.
    values: HashMap<(String, String), Vec<(usize, &'a str)>>,
}

impl<'a> Entries<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (mut values, mut section) = (HashMap::<_, Vec<_>>::new(), "");
        for (index, line) in text.lines().flat_map(|line| line.split('\r')).enumerate() {
            // A semicolon parts the rows of a matrix, and elsewhere begins a comment.
            let line = line.split(|c| c == '#' || c == ';' && !line.contains(']')).next().unwrap_or_default().trim();
            if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                section = name;
            } else if let Some((key, value)) = line.split_once('=') {
                values.entry(Self::name(section, key)).or_default().push((index + 1, value.trim()));
            }
        }
        Self { values }
    }

    fn name(section: &str, key: &str) -> (String, String) {
        (section.trim().to_ascii_lowercase(), key.trim().to_ascii_lowercase())
    }

    pub fn has(&self, section: &str, key: &str) -> bool {
        self.values.contains_key(&Self::name(section, key))
    }

    pub fn has_section(&self, section: &str) -> bool {
        self.values.keys().any(|(name, _)| name.eq_ignore_ascii_case(section))
    }

    /// `N` numbers, apart from brackets and semicolons. A comma can only be a decimal mark here.
    pub fn numbers<const N: usize>(&self, section: &str, key: &str) -> Result<[f64; N], CalibrationError> {
        let Some([(line, value), repeats @ ..]) = self.values.get(&Self::name(section, key)).map(Vec::as_slice) else {
            let place = if section.is_empty() { String::new() } else { format!(" in [{section}]") };
            return Err(CalibrationError::Missing(format!("{key}{place}")));
        };
        let bad = |line, problem| CalibrationError::BadEntry { line, key: key.to_owned(), problem };
        if let Some((again, _)) = repeats.iter().find(|(_, other)| other != value) {
            return Err(bad(*again, format!("differs from its value on line {line}")));
        }
        let words = value.split(|c: char| c.is_whitespace() || "[];\"".contains(c)).filter(|word| !word.is_empty());
        let number =
            |word: &str| word.trim_end_matches(',').replace(',', ".").parse().ok().filter(|x: &f64| x.is_finite());
        let numbers: Option<Vec<f64>> = words.map(number).collect();
        numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(|| {
            let wanted = if N == 1 { "a number".to_owned() } else { format!("{N} numbers") };
            bad(*line, format!("should be {wanted}, not \"{value:.60}\""))
        })
    }

    pub fn number(&self, section: &str, key: &str) -> Result<f64, CalibrationError> {
        self.numbers(section, key).map(|[number]| number)
    }

    /// Zero for each key that is absent.
    pub fn or_zero<const N: usize>(&self, section: &str, keys: [&str; N]) -> Result<[f64; N], CalibrationError> {
        let mut numbers = [0.0; N];
        for (number, key) in numbers.iter_mut().zip(keys).filter(|(_, key)| self.has(section, key)) {
            *number = self.number(section, key)?;
        }
        Ok(numbers)
    }
}
