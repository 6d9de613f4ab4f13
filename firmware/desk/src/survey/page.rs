//! `report.html`: one file, with no scripts, that needs nothing beside it.

use std::{collections::BTreeMap, fs, io::Write, path::Path};

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{
    Animal, Options, Origin, Survey, TABLE, Weight,
    figures::{ABSENT, UNKNOWN, duration, mass, mean_length, nonzero, percent, words},
    histogram, pictures, transects,
};

/// `animals` are those that the table keeps. The pictures go out one at a time, however many there are.
pub fn write(survey: &Survey, animals: &[Animal], folder: &Path, out: &mut dyn Write) -> Result<()> {
    let Survey { settings, provider, options, time, warnings, partial, .. } = survey;
    let top = html! {
        (DOCTYPE)
        (PreEscaped("<html lang=\"en\">"))
        meta charset="utf-8";
        meta name="viewport" content="width=device-width, initial-scale=1";
        meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'";
        title { "Sea cucumber survey: " (settings.input) }
        style { (PreEscaped(include_str!("page.css"))) }
        header {
            p .note { "Sea cucumber survey" }
            h1 { (settings.input) }
            p .note {
                @if let Some(utc) = time.started { (utc.strftime("%Y-%m-%d %H:%M UTC")) " · " }
                (time.frames) " frames in " (duration(time.total().total_s() + time.stopped_s))
            }
            @if *partial { p #partial .warning { "This survey is partial: it ends before the dive does." } }
            @for warning in warnings { p .warning { "Warning: " (warning) "." } }
        }
        (headlines(survey, animals))
        div .columns {
            (lengths(animals, options))
            div { (unmeasured(animals)) (blindness(survey)) }
        }
        (transects::draw(survey, animals))
        section #identity {
            h2 { "Measured with" }
            table {
                @for (label, value) in settings.summary()? { tr { th { (label) } td { (value) } } }
                @if settings.models.model.is_some() && !provider.is_empty() { tr { th { "Run on" } td { (provider) } } }
            }
        }
        h2 { "Animals" }
        p .note {
            "Lengths are along the body's axis, ± one standard deviation. An animal that was passed twice is here twice. "
            "To strike one out, delete its row in " (TABLE) " and run " code { "trepang report" } " on the folder."
        }
    };
    write!(out, "{}\n<div id=\"animals\">\n", top.0)?;
    animals.iter().try_for_each(|animal| writeln!(out, "{}", card(animal, options, folder).0))?;
    Ok(writeln!(out, "</div></html>")?)
}

fn reason(animal: &Animal) -> String {
    if animal.flags.is_empty() { "no length in the table".into() } else { words(&animal.flags) }
}

/// How the table differs from what the camera counted.
fn edits(survey: &Survey, animals: &[Animal]) -> String {
    let count = |origin| animals.iter().filter(|animal| animal.origin == origin).count();
    match (survey.history.struck.len(), count(Origin::Edited), count(Origin::Added)) {
        (0, 0, 0) => "as the camera counted".into(),
        (struck, edited, 0) => format!("{struck} struck out, {edited} edited"),
        (struck, edited, added) => format!("{struck} struck out, {edited} edited, {added} added"),
    }
}

fn headlines(survey: &Survey, animals: &[Animal]) -> Markup {
    let tile = |id: &str, label: &str, figure: String, note: String| {
        html! { div #(id) { span .note { (label) } strong { (figure) } span .note { (note) } } }
    };
    let mut lengths: Vec<f64> = animals.iter().filter_map(|animal| animal.length_mm).collect();
    lengths.sort_by(f64::total_cmp);
    let measured_share = match animals {
        [] => ABSENT.into(),
        _ => percent(lengths.len() as f64, animals.len() as f64) + " of them",
    };
    let weights: Vec<f64> = animals.iter().filter_map(|animal| survey.options.weight_g(animal)).collect();
    let watch = survey.time.total();
    let biomass = match weights[..] {
        [] if animals.is_empty() && watch.seeing_s > 0.0 => mass(0.0),
        [] => UNKNOWN.into(),
        _ => mass(weights.iter().sum()),
    };
    html! {
        div .tiles {
            (tile("count", "Animals", animals.len().to_string(), edits(survey, animals)))
            (tile("measured", "Measured", lengths.len().to_string(), measured_share))
            @if let [shortest, .., longest] | [shortest @ longest] = lengths[..] {
                (tile("mean", "Mean length", mean_length(&lengths), format!("{shortest:.0} to {longest:.0} mm")))
            }
            @if survey.options.weight.is_some() {
                (tile("biomass", "Biomass", biomass, format!("of {} measured animals", weights.len())))
            }
            (tile("blind", "Blind", duration(watch.blind_s), percent(watch.blind_s, watch.total_s()) + " of the time"))
        }
    }
}

fn lengths(animals: &[Animal], options: &Options) -> Markup {
    let count = |class| animals.iter().filter(|animal| options.size_class(animal) == Some(class)).count();
    html! {
        section #lengths {
            h2 { "Lengths" }
            @if animals.iter().any(|animal| animal.length_mm.is_some()) { (histogram::draw(animals, options)) }
            @else { p { "No animal was measured." } }
            @if options.size_limit_mm.is_some() {
                p { @for class in ["below", "uncertain", "above"] { span .class .(class) { (count(class)) " " (class) } " " } }
                p .note { "A length within two standard deviations of the limit is uncertain." }
            }
            @if let Some(Weight { a, b, c, unit_mm }) = options.weight {
                p .note {
                    "Grams = " (a) " × length" sup { (b) } @if c != 0.0 { " × breadth" sup { (c) } }
                    ", from " (if unit_mm == 1.0 { "millimetres" } else { "centimetres" }) "."
                }
            }
        }
    }
}

fn share(label: &str, amount: String, part: f64, whole: f64) -> Markup {
    html! { tr { th { (label) } td .number { (amount) } td .number { (percent(part, whole)) } } }
}

fn unmeasured(animals: &[Animal]) -> Markup {
    let mut reasons = BTreeMap::<_, u32>::new();
    for animal in animals.iter().filter(|animal| animal.length_mm.is_none()) {
        *reasons.entry(reason(animal)).or_default() += 1;
    }
    html! {
        section #unmeasured {
            h2 { "Counted, with no length" }
            @if reasons.is_empty() { p { "None." } }
            table { @for (reason, count) in reasons { (share(&reason, count.to_string(), count.into(), animals.len() as f64)) } }
        }
    }
}

fn blindness(Survey { time, .. }: &Survey) -> Markup {
    let watch = time.total();
    let row = |label: &str, seconds| share(label, duration(seconds), seconds, watch.total_s());
    html! {
        section #time {
            h2 { "Time" }
            table {
                (row("measuring", time.measuring_s()))
                @for (cause, seconds) in &time.not_measuring_s { (row(&format!("counting, but could not measure: {}", words(cause)), *seconds)) }
                @for (cause, seconds) in &time.blind_s { (row(&format!("blind: {}", words(cause)), *seconds)) }
                @if time.stopped_s >= 0.05 { tr { th { "stopped" } td .number { (duration(time.stopped_s)) } td {} } }
            }
        }
    }
}

/// Whole millimetres, unless they would hide an edit or which side of the size limit it is on.
fn length_text(animal: &Animal, length_mm: f64, options: &Options) -> String {
    let is_near_limit = options.size_limit_mm.is_some_and(|limit| (length_mm - limit).abs() < 1.0);
    if is_near_limit || animal.origin != Origin::Camera { length_mm.to_string() } else { nonzero(length_mm, 0) }
}

fn card(animal: &Animal, options: &Options, folder: &Path) -> Markup {
    let Animal { track, stamp, .. } = animal;
    let jpeg = pictures::path(animal).and_then(|path| fs::read(folder.join(path)).ok());
    html! {
        figure #{ "track-" (track) } {
            @if let Some(jpeg) = jpeg {
                img src={ (pictures::EMBEDDED) (BASE64_STANDARD.encode(jpeg)) } alt={ "Track " (track) } loading="lazy";
            } @else { div .absent { "no picture" } }
            figcaption {
                span .note { "#" (track) } " "
                @if let Some(length) = animal.length_mm {
                    b { (length_text(animal, length, options)) @if let Some(sigma) = animal.sigma_mm { " ± " (nonzero(sigma, 0)) } " mm" }
                } @else { b .doubtful { (reason(animal)) } }
                @if let Some(class) = options.size_class(animal) { " " span .class .(class) { (class) } }
                @if animal.origin == Origin::Edited { " " span .class { "edited" } }
                @if animal.origin == Origin::Added { " " span .class { "added" } }
                @if !animal.remark.is_empty() { div { (animal.remark) } }
                div .note {
                    @if animal.length_mm.is_some() {
                        @if let Some(breadth) = animal.breadth_mm { (format!("{breadth:.0} mm across · ")) }
                        @if let Some(grams) = options.weight_g(animal) { (mass(grams)) " · " }
                        @if animal.origin != Origin::Added { (animal.views) (if animal.views == 1 { " view" } else { " views" }) }
                        br;
                    }
                    @if !animal.frame.is_empty() { "at " (duration(stamp.time_s)) " · frame " (animal.frame) }
                }
            }
        }
    }
}
