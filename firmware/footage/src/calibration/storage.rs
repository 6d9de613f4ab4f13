//! YAML, JSON, XML and binary arrays, flattened to named values, so that each dialect is read once for all of them.

use yaml_rust2::{Event, parser::Parser};

use super::CalibrationError;

const DEEPEST: usize = 16;
/// A message lists this many of a file's keys.
const MOST_KEYS_SHOWN: usize = 16;

pub struct Storage {
    values: Vec<Value>,
}

/// A variable of a binary file.
pub struct Array {
    /// A field of a structure is named as in `structure/field`.
    pub name: String,
    /// A word, or numbers row by row with spaces between them. Empty if it is of no use to a calibration.
    pub elements: String,
}

/// A scalar, or the elements of a list or a matrix with spaces between them.
pub struct Value {
    /// As the file spells it, for messages.
    path: String,
    name: String,
    pub text: String,
}

/// `left: {Camera_Matrix: …}` and `leftCameraMatrix` have one name.
fn name_of(path: &str) -> String {
    path.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}

fn syntax(error: impl ToString) -> CalibrationError {
    CalibrationError::Syntax(error.to_string())
}

impl Storage {
    pub fn parse(text: &str) -> Result<Self, CalibrationError> {
        let mut values = if text.trim_start().starts_with('<') { xml(text.trim_start())? } else { yaml(text)? };
        values.retain(|value| !value.text.trim().is_empty());
        Ok(Self { values })
    }

    pub fn of_arrays(arrays: &[Array]) -> Self {
        Self { values: arrays.iter().map(|array| Value::new(array.name.split('/'), &array.elements)).collect() }
    }

    /// The first few outermost keys, for a message.
    pub fn keys(&self) -> String {
        let mut keys: Vec<_> = self.values.iter().filter_map(|value| value.path.split('/').next()).collect();
        keys.dedup();
        keys.retain(|key| !key.is_empty());
        match keys.len() {
            0 => "no keys".to_owned(),
            1..=MOST_KEYS_SHOWN => keys.join(", "),
            _ => keys[..MOST_KEYS_SHOWN].join(", ") + " and more",
        }
    }

    /// Whether a key at any depth has this name.
    pub fn mentions(&self, key: &str) -> bool {
        let name = name_of(key);
        self.values.iter().any(|value| value.path.split('/').any(|part| name_of(part) == name))
    }

    /// The value under any of `keys`, which are other names for one thing.
    pub fn find(&self, keys: &[impl AsRef<str>]) -> Result<Option<&Value>, CalibrationError> {
        let mut found = self.all(keys);
        let Some(first) = found.next() else { return Ok(None) };
        match found.find(|other| other.text != first.text) {
            Some(other) => Err(other.bad(format!("differs from an earlier {}", first.path))),
            None => Ok(Some(first)),
        }
    }

    pub fn get(&self, keys: &[impl AsRef<str>]) -> Result<&Value, CalibrationError> {
        self.find(keys)?.ok_or_else(|| CalibrationError::Missing(keys[0].as_ref().to_owned()))
    }

    pub fn has(&self, keys: &[impl AsRef<str>]) -> bool {
        self.all(keys).next().is_some()
    }

    fn all<'a, K: AsRef<str>>(&'a self, keys: &[K]) -> impl Iterator<Item = &'a Value> + use<'a, K> {
        let names: Vec<_> = keys.iter().map(|key| name_of(key.as_ref())).collect();
        self.values.iter().filter(move |value| names.contains(&value.name))
    }
}

impl Value {
    /// For a dialect that has a parser of its own, and shares only the checks.
    pub fn of_numbers(path: &str, numbers: &[f64]) -> Self {
        let words: Vec<_> = numbers.iter().map(f64::to_string).collect();
        Self::new(path.split('/'), &words.join(" "))
    }

    fn new<'a>(keys: impl Iterator<Item = &'a str>, text: &str) -> Self {
        // A matrix keeps its elements under `data`.
        let keys = keys.filter(|key| !key.eq_ignore_ascii_case("data")).map(|key| format!("{key:.40}"));
        let path = keys.collect::<Vec<_>>().join("/");
        Self { name: name_of(&path), path, text: text.to_owned() }
    }

    pub fn bad(&self, problem: impl Into<String>) -> CalibrationError {
        CalibrationError::BadValue { key: self.path.clone(), problem: problem.into() }
    }

    /// The commas of a list are gone by now, so one that is left is a decimal mark.
    pub fn list(&self) -> Result<Vec<f64>, CalibrationError> {
        let number = |word: &str| {
            let number = word.trim_end_matches(',').replace(',', ".").parse().ok().filter(|x: &f64| x.is_finite());
            number.ok_or_else(|| self.bad(format!("holds \"{word:.40}\", which is not a number")))
        };
        self.text.split_whitespace().map(number).collect()
    }

    pub fn numbers<const N: usize>(&self) -> Result<[f64; N], CalibrationError> {
        self.list()?.try_into().map_err(|found: Vec<f64>| {
            let hint = if found.len() > N { "; a decimal mark must be a point" } else { "" };
            self.bad(format!("has {} numbers, not {N}{hint}", found.len()))
        })
    }
}

fn xml(text: &str) -> Result<Vec<Value>, CalibrationError> {
    let (document, mut values) = (roxmltree::Document::parse(text).map_err(syntax)?, Vec::new());
    for node in document.descendants() {
        let mut tags: Vec<_> = node.ancestors().filter(|node| node.is_element()).collect();
        if tags.len() > DEEPEST {
            return Err(CalibrationError::TooDeep(DEEPEST));
        }
        if let Some(text) = node.text().filter(|_| node.is_text()) {
            tags.pop();
            values.push(Value::new(tags.iter().rev().map(|tag| tag.tag_name().name()), text.trim().trim_matches('"')));
        }
    }
    Ok(values)
}

enum Open {
    List,
    /// With the key whose value is being read.
    Map(Option<String>),
}

/// JSON is YAML too. Taking events, not a tree, leaves aliases unexpanded and the depth in our hands.
fn yaml(text: &str) -> Result<Vec<Value>, CalibrationError> {
    // OpenCV's `%YAML:1.0`, and the comments in its JSON, are neither language.
    let lines = text.lines().flat_map(|line| line.split('\r'));
    let lines = lines.map(|line| if line.trim_start().starts_with(['%', '/']) { "" } else { line });
    let lines =
        lines.map(|line| line.rsplit_once(" // ").filter(|(_, end)| !end.contains('"')).map_or(line, |cut| cut.0));
    let text = lines.collect::<Vec<_>>().join("\n");
    let (mut parser, mut open, mut values) = (Parser::new_from_str(&text), Vec::new(), Vec::new());
    loop {
        match (parser.next_token().map_err(syntax)?.0, open.last_mut()) {
            (Event::StreamEnd, _) => return Ok(values),
            (Event::Scalar(word, ..), Some(Open::Map(key @ None))) => {
                *key = Some(word);
                let keys = open.iter().filter_map(|open| if let Open::Map(key) = open { key.as_deref() } else { None });
                values.push(Value::new(keys, ""));
                continue;
            }
            (Event::Scalar(word, ..), _) => {
                if let Some(Value { text, .. }) = values.last_mut() {
                    text.extend([if text.is_empty() { "" } else { " " }, &word]);
                }
            }
            (Event::SequenceStart(..), _) => open.push(Open::List),
            (Event::MappingStart(..), _) => open.push(Open::Map(None)),
            (Event::SequenceEnd | Event::MappingEnd, _) => drop(open.pop()),
            _ => {}
        }
        if open.len() > DEEPEST {
            return Err(CalibrationError::TooDeep(DEEPEST));
        }
        if let Some(Open::Map(key)) = open.last_mut() {
            *key = None;
        }
    }
}
