//! The lengths as an SVG chart.

use maud::{Markup, html};

use super::{Animal, Options};

const CLASSES: [Option<&str>; 4] = [None, Some("below"), Some("uncertain"), Some("above")];
/// The edges of the plot, inside a picture of 640 by 290.
const LEFT: f64 = 48.0;
const RIGHT: f64 = 620.0;
const TOP: f64 = 24.0;
const BOTTOM: f64 = 244.0;

/// The smallest of 1, 2, 5, 10, 20… that crosses `span` in at most `steps`.
fn round_step(span: f64, steps: f64) -> f64 {
    let mut sizes = (0..12).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10_f64.powi(power)));
    sizes.find(|size| size * steps >= span).unwrap_or(span)
}

pub fn draw(animals: &[Animal], options: &Options) -> Markup {
    let lengths = animals.iter().filter_map(|animal| animal.length_mm).chain(options.size_limit_mm);
    let (shortest, longest) =
        lengths.fold((f64::MAX, 0.0_f64), |(low, high), length| (low.min(length), high.max(length)));
    let width_mm = round_step(longest - shortest, 20.0).max(10.0);
    let first = ((shortest / width_mm).floor() - 1.0).max(0.0);
    let mut bins = vec![[0_u32; CLASSES.len()]; ((longest / width_mm - first) as usize).min(30) + 2];
    for (animal, length) in animals.iter().filter_map(|animal| Some((animal, animal.length_mm?))) {
        let class = CLASSES.iter().position(|class| *class == options.size_class(animal)).unwrap_or(0);
        bins.get_mut((length / width_mm - first) as usize).into_iter().for_each(|bin| bin[class] += 1);
    }
    let tallest = f64::from(bins.iter().map(|bin| bin.iter().sum()).fold(1, u32::max));
    let step = round_step(tallest, 5.0);
    let lines = (tallest / step).ceil() as u32;
    let tenths = |pixels: f64| (10.0 * pixels).round() / 10.0;
    let x = |bin: f64| tenths(LEFT + (RIGHT - LEFT) * bin / bins.len() as f64);
    let y = |count: f64| tenths(BOTTOM - (BOTTOM - TOP) * count / (step * f64::from(lines)));
    html! {
        svg #histogram viewBox="0 0 640 290" role="img" aria-label="Histogram of lengths" {
            @for count in (0..=lines).map(|line| step * f64::from(line)) {
                line .grid x1=(LEFT) x2=(RIGHT) y1=(y(count)) y2=(y(count)) {}
                text x=(LEFT - 8.0) y=(y(count) + 4.0) text-anchor="end" { (count) }
            }
            @for (bin, counts) in (0..).map(f64::from).zip(&bins) {
                @for (index, class) in CLASSES.iter().enumerate().filter(|(index, _)| counts[*index] > 0) {
                    @let (under, over) = (f64::from(counts[..index].iter().sum::<u32>()), f64::from(counts[..=index].iter().sum::<u32>()));
                    rect class=[class] x=(x(bin) + 1.0) y=(y(over)) width=(tenths(x(1.0) - LEFT - 2.0)) height=(tenths(y(under) - y(over))) {
                        title { (counts[index]) " from " ((first + bin) * width_mm) " to " ((first + bin + 1.0) * width_mm) " mm" }
                    }
                }
            }
            @for edge in (0..=bins.len()).step_by(bins.len().div_ceil(12)).map(|edge| edge as f64) {
                text x=(x(edge)) y=(BOTTOM + 18.0) text-anchor="middle" { ((first + edge) * width_mm) }
            }
            @if let Some(limit) = options.size_limit_mm {
                @let at = x(limit / width_mm - first);
                line .limit x1=(at) x2=(at) y1=(TOP - 6.0) y2=(BOTTOM) {}
                text x=(at) y=(TOP - 11.0) text-anchor="middle" { "limit " (limit) " mm" }
            }
            text x=((LEFT + RIGHT) / 2.0) y="284" text-anchor="middle" { "Length, mm" }
            text transform="translate(12 134) rotate(-90)" text-anchor="middle" { "Animals" }
        }
    }
}
