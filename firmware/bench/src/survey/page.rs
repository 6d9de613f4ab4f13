//! `report.html`: one file, with no scripts, that needs nothing beside it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::Write,
    path::Path,
};

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{Animal, Options, Survey, TABLE, Weight, histogram};

/// `animals` are those that the table keeps. The pictures go out one at a time, however many there are.
pub fn write(survey: &Survey, animals: &[Animal], pictures: &Path, out: &mut impl Write) -> Result<()> {
    let Survey { settings, provider, options, time, warnings, .. } = survey;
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
                (time.frames) " frames in " (duration(time.total().seeing_s + time.total().blind_s + time.stopped_s))
            }
            @for warning in warnings { p .warning { "Warning: " (warning) "." } }
        }
        (headlines(survey, animals))
        div .columns {
            (lengths(animals, options))
            div { (unmeasured(animals)) (blindness(survey)) }
        }
        (transects(survey, animals))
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
    animals.iter().try_for_each(|animal| writeln!(out, "{}", card(animal, options, pictures).0))?;
    Ok(writeln!(out, "</div></html>")?)
}

fn duration(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    if whole < 60 { format!("{seconds:.1} s") } else { format!("{} min {} s", whole / 60, whole % 60) }
}

fn percent(part: f64, whole: f64) -> String {
    format!("{:.0}%", if whole > 0.0 { 100.0 * part / whole } else { 0.0 })
}

fn mean(lengths: &[f64]) -> String {
    format!("{:.0} mm", lengths.iter().sum::<f64>() / lengths.len() as f64)
}

fn mass(grams: f64) -> String {
    if grams < 1e3 { format!("{grams:.0} g") } else { format!("{:.2} kg", grams / 1e3) }
}

fn words(names: &str) -> String {
    names.split_whitespace().collect::<Vec<_>>().join(", ").replace('_', " ")
}

fn reason(animal: &Animal) -> String {
    if animal.flags.is_empty() { "no length in the table".into() } else { words(&animal.flags) }
}

fn weights<'a>(animals: impl IntoIterator<Item = &'a Animal>, options: &Options) -> (usize, f64) {
    let weights = animals.into_iter().filter_map(|animal| options.weight_g(animal));
    weights.fold((0, 0.0), |(count, total), grams| (count + 1, total + grams))
}

fn headlines(Survey { options, time, animals: measured, .. }: &Survey, animals: &[Animal]) -> Markup {
    let tile = |id: &str, label: &str, figure: String, note: String| {
        html! { div #(id) { span .note { (label) } strong { (figure) } span .note { (note) } } }
    };
    let kept: BTreeSet<_> = animals.iter().map(|animal| animal.track).collect();
    let struck = measured.iter().filter(|animal| !kept.contains(&animal.track)).count();
    let edited = animals.iter().filter(|animal| animal.is_edited).count();
    let edits = if struck + edited == 0 {
        "as the camera counted".into()
    } else {
        format!("{struck} struck out, {edited} edited")
    };
    let mut lengths: Vec<f64> = animals.iter().filter_map(|animal| animal.length_mm).collect();
    let (count, watch, (weighed, grams)) = (lengths.len(), time.total(), weights(animals, options));
    lengths.sort_by(f64::total_cmp);
    html! {
        div .tiles {
            (tile("count", "Animals", animals.len().to_string(), edits))
            (tile("measured", "Measured", count.to_string(), percent(count as f64, animals.len() as f64) + " of them"))
            @if let [shortest, .., longest] | [shortest @ longest] = lengths[..] {
                (tile("mean", "Mean length", mean(&lengths), format!("{shortest:.0} to {longest:.0} mm")))
            }
            @if options.weight.is_some() {
                (tile("biomass", "Biomass", mass(grams), format!("of {weighed} measured animals")))
            }
            (tile("blind", "Blind", duration(watch.blind_s), percent(watch.blind_s, watch.blind_s + watch.seeing_s) + " of the time"))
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
    let row = |label: &str, seconds| share(label, duration(seconds), seconds, watch.seeing_s + watch.blind_s);
    html! {
        section #time {
            h2 { "Time" }
            table {
                (row("seeing", watch.seeing_s))
                @for (cause, seconds) in &time.blind_s { (row(&format!("blind: {}", words(cause)), *seconds)) }
                @if time.stopped_s >= 0.05 { tr { th { "stopped" } td .number { (duration(time.stopped_s)) } td {} } }
            }
        }
    }
}

fn transects(Survey { options, time, .. }: &Survey, animals: &[Animal]) -> Markup {
    let mut transects: BTreeMap<u16, Vec<&Animal>> =
        time.transects.keys().map(|&number| (number, Vec::new())).collect();
    animals.iter().for_each(|animal| transects.entry(animal.stamp.transect).or_default().push(animal));
    let any_is_marked = transects.keys().any(|&number| number != 0);
    html! {
        section #transects {
            h2 { "Visible density" }
            table .figures {
                tr {
                    @for label in ["Transect", "Animals", "Mean length", "Blind", "Area", "Animals in 100 m²"] { th { (label) } }
                    @if options.weight.is_some() { th { "Biomass" } }
                }
                @for (number, animals) in transects {
                    @let (area, watch) = (options.area_m2(number, any_is_marked), time.transects.get(&number).copied().unwrap_or_default());
                    @let lengths = animals.iter().filter_map(|animal| animal.length_mm).collect::<Vec<_>>();
                    tr {
                        th { @if number != 0 { (number) } @else if any_is_marked { "off transect" } @else { "whole dive" } }
                        td { (animals.len()) }
                        td { @if lengths.is_empty() { "–" } @else { (mean(&lengths)) } }
                        td { (percent(watch.blind_s, watch.blind_s + watch.seeing_s)) }
                        td { (area.map_or("–".into(), |area| format!("{area:.1} m²"))) }
                        td { (area.map_or("–".into(), |area| format!("{:.1}", 100.0 * animals.len() as f64 / area))) }
                        @if options.weight.is_some() { td { (mass(weights(animals, options).1)) } }
                    }
                }
            }
            p .note {
                @if options.transects.is_empty() { "Density needs the transect's size: give " code { "--transect 50x1.2" } " in metres." }
                @else { "Animals that were hidden, or passed while the camera was blind, are not in it." }
            }
        }
    }
}

fn card(animal: &Animal, options: &Options, pictures: &Path) -> Markup {
    let Animal { track, stamp, .. } = animal;
    let jpeg = animal.picture.as_ref().and_then(|name| fs::read(pictures.join(Path::new(name).file_name()?)).ok());
    html! {
        figure #{ "track-" (track) } {
            @if let Some(jpeg) = jpeg {
                img src={ "data:image/jpeg;base64," (BASE64_STANDARD.encode(jpeg)) } alt={ "Track " (track) } loading="lazy";
            } @else { div .absent { "no picture" } }
            figcaption {
                span .note { "#" (track) } " "
                @if let Some(length) = animal.length_mm {
                    b { (format!("{length:.0}")) @if let Some(sigma) = animal.sigma_mm { (format!(" ± {sigma:.0}")) } " mm" }
                } @else { b .doubtful { (reason(animal)) } }
                @if let Some(class) = options.size_class(animal) { " " span .class .(class) { (class) } }
                @if animal.is_edited { " " span .class { "edited" } }
                div .note {
                    @if animal.length_mm.is_some() {
                        @if let Some(breadth) = animal.breadth_mm { (format!("{breadth:.0} mm across · ")) }
                        @if let Some(grams) = options.weight_g(animal) { (mass(grams)) " · " }
                        (animal.views) (if animal.views == 1 { " view" } else { " views" }) br;
                    }
                    @if !animal.frame.is_empty() { "at " (duration(stamp.time_s)) " · frame " (animal.frame) }
                }
            }
        }
    }
}
