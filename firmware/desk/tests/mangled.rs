//! Whatever is done to a recording or to a survey's files, it gives a sound result or an error.
#![cfg(test)]

#[path = "../../../tests/support/mutations.rs"]
mod mutations;

use std::{fs, io::Cursor, path::Path};

use anyhow::Result;
use mutations::mutations;
use tempfile::{TempDir, tempdir};
use trepang_desk::survey::{Gathering, Options, Survey, TransectSize, Weight};
use trepang_footage::recording::Contents;

const RECORDING: &[u8] = include_bytes!("../../../tests/recordings/format-1.mcap");
const TABLE: &str = "\u{feff}Track;length_mm;sigma_mm;breadth_mm;transect;flags;note\r\n\
    3;208,1;3,6;44,6;0;;\"a \"\"b\"\"\"\r\n\r\n4;;;;2;cut_off;\r\n5;90;9;NA;2;;<script>\r\n";

fn options() -> Options {
    let (weight, transects) = (Some("cm:0.5,2,1".parse().unwrap()), vec!["9x1".parse().unwrap()]);
    Options { size_limit_mm: Some(150.0), weight, transects, reset: false }
}

fn report(recording: &[u8]) -> Result<TempDir> {
    let folder = tempdir()?;
    let path = folder.path().join("dive.mcap");
    fs::write(&path, recording)?;
    Gathering::of_recording(&path, &Contents::read(&path)?, folder.path(), || {})?.finish(options())?;
    assert_is_sound(folder.path());
    Ok(folder)
}

fn assert_is_sound(folder: &Path) {
    let page = fs::read_to_string(folder.join("report.html")).unwrap();
    assert!(!page.contains("<script") && page.ends_with("</html>\n") && page.len() < 100_000);
}

/// With no chunks, and so with no checksums to turn damage away.
fn rewritten(messages: &[mcap::Message]) -> Vec<u8> {
    let mut writer = mcap::WriteOptions::new().use_chunks(false).create(Cursor::new(Vec::new())).unwrap();
    messages.iter().for_each(|message| writer.write(message).unwrap());
    writer.finish().unwrap();
    writer.into_inner().into_inner()
}

fn messages() -> Vec<mcap::Message<'static>> {
    mcap::MessageStream::new(RECORDING).unwrap().map(Result::unwrap).collect()
}

#[test]
fn a_mangled_recording_is_sound_or_refused() {
    let mut results = messages();
    results.retain(|message| message.channel.message_encoding == "json");
    let bare = rewritten(&results);
    report(&bare).unwrap();
    // Pictures would take nearly all of the damage.
    for bytes in mutations(RECORDING).step_by(10).chain(mutations(&bare).step_by(2)) {
        report(&bytes).ok();
    }
}

#[test]
fn a_recording_with_a_mangled_message_is_sound_or_refused() {
    let sound = messages();
    for (index, message) in sound.iter().enumerate() {
        let (head, tail) = message.data.split_at(message.data.len().min(1500));
        for head in mutations(head).step_by(25) {
            let mut messages = sound.clone();
            messages[index].data = [&head, tail].concat().into();
            report(&rewritten(&messages)).ok();
        }
    }
}

#[test]
fn a_later_format_and_absurd_nesting_are_refused() {
    for (settings, cause) in [(r#"{"format":2}"#.into(), "format is 2"), ("[".repeat(1 << 20), "recursion limit")] {
        let mut messages = messages();
        messages[0].data = String::into_bytes(settings).into();
        assert!(format!("{:#}", report(&rewritten(&messages)).unwrap_err()).contains(cause));
    }
}

#[test]
fn a_mangled_table_is_refused_untouched_or_settles_at_once() {
    let folder = report(RECORDING).unwrap();
    let (folder, path) = (folder.path(), folder.path().join("animals.csv"));
    for (round, table) in [TABLE.into()].into_iter().chain(mutations(TABLE.as_bytes())).enumerate() {
        fs::write(&path, &table).unwrap();
        if let Err(error) = Survey::remake(folder, options()) {
            assert!(round > 0 && fs::read(&path).unwrap() == table, "{error:#}");
            continue;
        }
        assert_is_sound(folder);
        let (written, page) = (fs::read(&path).unwrap(), fs::read(folder.join("report.html")).unwrap());
        assert!(written == table || fs::read(folder.join("earlier-1/animals.csv")).unwrap() == table);
        let seen = String::from_utf8_lossy(&table);
        Survey::remake(folder, options()).unwrap_or_else(|error| panic!("{error:#}: {seen:?}"));
        assert!(
            fs::read(&path).unwrap() == written && fs::read(folder.join("report.html")).unwrap() == page,
            "{seen:?}"
        );
        fs::remove_dir_all(folder.join("earlier-1")).ok();
    }
}

#[test]
fn a_mangled_survey_is_sound_or_refused() {
    let folder = report(RECORDING).unwrap();
    let path = folder.path().join("survey.json");
    let compact = serde_json::from_slice::<serde_json::Value>(&fs::read(&path).unwrap()).unwrap().to_string();
    for text in mutations(compact.as_bytes()) {
        fs::write(&path, text)
            .and_then(|()| fs::write(folder.path().join("animals.csv"), "track,length_mm\n3,208"))
            .unwrap();
        Survey::remake(folder.path(), Options::default()).ok();
        assert_is_sound(folder.path());
        fs::remove_dir_all(folder.path().join("earlier-1")).ok();
    }
}

#[test]
fn mangled_options_are_finite_or_refused() {
    for text in mutations(b"cm:0.35,2.1,1").chain(mutations(b"3=50x1.2")) {
        let text = String::from_utf8_lossy(&text);
        let parsed = serde_json::to_string(&text.parse::<Weight>().ok().as_slice()).unwrap()
            + &format!("{:?}", text.parse::<TransectSize>().ok());
        assert!(["null", "inf", "NaN", ": -", ":-1"].iter().all(|absurd| !parsed.contains(absurd)), "{text}");
    }
}
