//! Pairs the labels' classes with the model's.

use anyhow::{Context, Result, ensure};

/// For each labelled class, the model's class of that name, or of the name that `renamed` gives it.
pub fn pair(labelled: &[String], model: &[String], renamed: &[(String, String)]) -> Result<Vec<Option<usize>>> {
    let place = |name: &str, among: &[String]| among.iter().position(|other| letters(other) == letters(name));
    // A model of one class does not keep that class's own name.
    let only = (labelled.len() == 1 && model.len() == 1).then_some(0);
    let mut pairs: Vec<_> = labelled.iter().map(|name| place(name, model).or(only)).collect();
    for (from, to) in renamed {
        let class = place(from, labelled).with_context(|| format!("the labels have no {from}, only {labelled:?}"))?;
        pairs[class] = Some(place(to, model).with_context(|| format!("the model has no {to}, only {model:?}"))?);
    }
    ensure!(
        pairs.iter().any(Option::is_some),
        "the labels have {labelled:?}, but the model has {model:?}: pair them with --class LABEL=MODEL"
    );
    Ok(pairs)
}

fn letters(name: &str) -> String {
    name.to_lowercase().replace(['_', '-', ' '], "")
}
