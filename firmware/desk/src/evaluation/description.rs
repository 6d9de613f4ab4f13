//! The entries of an Ultralytics `data.yaml`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use yaml_rust2::{Event, parser::Parser};

const DEEPEST: usize = 16;

#[derive(Default)]
struct Entry {
    /// Keys and values by turns, if it is a mapping.
    scalars: Vec<String>,
    is_mapping: bool,
}

pub struct Description(BTreeMap<String, Entry>);

impl Description {
    /// Taking events, not a tree, leaves aliases unexpanded: a few lines of them can fill any memory.
    pub fn parse(text: &str) -> Result<Self> {
        let (mut parser, mut entries) = (Parser::new_from_str(text), BTreeMap::new());
        let (mut depth, mut key, mut entry) = (0, None, Entry::default());
        loop {
            match parser.next_token()?.0 {
                Event::StreamEnd => return Ok(Self(entries)),
                Event::Scalar(word, ..) if key.is_none() => {
                    key = Some(word.to_lowercase());
                    continue;
                }
                Event::Scalar(word, ..) => entry.scalars.push(word),
                Event::MappingStart(..) => (depth, entry.is_mapping) = (depth + 1, depth > 0),
                Event::SequenceStart(..) => depth += 1,
                Event::MappingEnd | Event::SequenceEnd => depth -= 1,
                _ => {}
            }
            ensure!(depth <= DEEPEST, "it is nested deeper than the limit of {DEEPEST} levels");
            if let Some(key) = key.take_if(|_| depth <= 1) {
                entry.scalars.retain(|word| !word.is_empty());
                entries.insert(key, std::mem::take(&mut entry));
            }
        }
    }

    /// Those that have a value, in alphabetical order.
    pub fn keys(&self) -> Vec<&str> {
        self.0.iter().filter(|(_, entry)| !entry.scalars.is_empty()).map(|(key, _)| key.as_str()).collect()
    }

    /// One value, or a list's.
    pub fn values(&self, key: &str) -> &[String] {
        self.0.get(&key.to_lowercase()).map_or(&[], |entry| &entry.scalars)
    }

    /// Each class's number and name.
    pub fn names(&self) -> Result<Vec<(u32, String)>> {
        let Entry { scalars, is_mapping } = self.0.get("names").context("it has no `names`")?;
        if !is_mapping {
            return Ok((0..).zip(scalars.iter().cloned()).collect());
        }
        let class = |[number, name]: &[String; 2]| {
            let parsed = number.parse().ok().with_context(|| format!("\"{number:.40}\" is not a class number"))?;
            Ok((parsed, name.clone()))
        };
        scalars.as_chunks().0.iter().map(class).collect()
    }
}
