//! The report's table of transects.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::{
    Animal, Options, Survey,
    figures::{self, ABSENT, UNKNOWN},
    time::Watch,
};

struct Transect<'a> {
    name: String,
    animals: Vec<&'a Animal>,
    area_m2: Option<f64>,
    /// `None` if it is not known when the vehicle was on it.
    watch: Option<Watch>,
    /// Whether its count says anything of the seabed: the camera saw it, and the survey did not end before it did.
    is_surveyed: bool,
}

/// Every transect that the controller marked, a person typed or an option names, with or without animals.
fn list<'a>(survey: &Survey, animals: &'a [Animal]) -> Vec<Transect<'a>> {
    let Survey { options, time, history, .. } = survey;
    let mut by_number = BTreeMap::<u16, Vec<&Animal>>::new();
    let measured = survey.animals.iter().map(|animal| animal.stamp.transect);
    for number in time.transects.keys().chain(&history.thinned_transects).copied().chain(measured) {
        by_number.entry(number).or_default();
    }
    for animal in animals {
        by_number.entry(animal.stamp.transect).or_default().push(animal);
    }
    let any_is_marked = by_number.keys().any(|&number| number != 0);
    let any_is_typed = by_number.keys().any(|number| *number != 0 && !time.transects.contains_key(number));
    for number in options.sized_transects() {
        by_number.entry(number).or_default();
    }
    let mut transects = Vec::new();
    for (number, animals) in by_number {
        // The time of a typed transect is somewhere in that of transect 0.
        let is_timed = !(number == 0 && any_is_typed);
        let watch = time.transects.get(&number).copied().filter(|_| is_timed);
        let Watch { seeing_s, blind_s } = watch.unwrap_or_else(|| time.total());
        let was_seen = seeing_s > 0.0 || blind_s == 0.0 && !animals.is_empty();
        let is_cut_short = survey.partial && (watch.is_none() || number == time.last_transect);
        let name = match number {
            0 if any_is_marked => "off transect".into(),
            0 => "whole dive".into(),
            _ => number.to_string(),
        };
        transects.push(Transect {
            name,
            animals,
            area_m2: options.area_m2(number, any_is_marked),
            watch: watch.filter(|_| !time.is_blindness_pooled),
            is_surveyed: was_seen && !is_cut_short,
        });
    }
    transects
}

impl Transect<'_> {
    fn density(&self) -> String {
        match self.area_m2 {
            None => ABSENT.into(),
            Some(_) if !self.is_surveyed => UNKNOWN.into(),
            Some(area_m2) => figures::number(100.0 * self.animals.len() as f64 / area_m2, 1),
        }
    }

    fn blind_share(&self) -> String {
        self.watch.map_or(UNKNOWN.into(), |watch| figures::percent(watch.blind_s, watch.total_s()))
    }

    fn biomass(&self, options: &Options) -> String {
        let weights: Vec<_> = self.animals.iter().filter_map(|animal| options.weight_g(animal)).collect();
        let mass = figures::mass(weights.iter().fold(0.0, |total, grams| total + grams));
        match weights.len() {
            0 if !self.animals.is_empty() || !self.is_surveyed => UNKNOWN.into(),
            weighed if weighed < self.animals.len() => format!("{mass} in {weighed} of them"),
            _ => mass,
        }
    }
}

pub fn draw(survey: &Survey, animals: &[Animal]) -> Markup {
    let options = &survey.options;
    html! {
        section #transects {
            h2 { "Visible density" }
            table .figures {
                tr {
                    @for label in ["Transect", "Animals", "Mean length", "Blind", "Area", "Animals in 100 m²"] { th { (label) } }
                    @if options.weight.is_some() { th { "Biomass" } }
                }
                @for transect in list(survey, animals) {
                    @let lengths = transect.animals.iter().filter_map(|animal| animal.length_mm).collect::<Vec<_>>();
                    tr {
                        th { (transect.name) }
                        td { (transect.animals.len()) }
                        td { (figures::mean_length(&lengths)) }
                        td { (transect.blind_share()) }
                        td { (transect.area_m2.map_or(ABSENT.into(), |area| figures::number(area, 1) + " m²")) }
                        td { (transect.density()) }
                        @if options.weight.is_some() { td { (transect.biomass(options)) } }
                    }
                }
            }
            p .note {
                @if options.transects.is_empty() { "Density needs the transect's size: give " code { "--transect 50x1.2" } " in metres." }
                @else {
                    "Every animal that was counted is in it, with or without a length. It is not corrected for hidden animals, "
                    "or for time in which the camera could not see. To list an empty transect that was never marked, "
                    "give its number and size, as in " code { "--transect 3=50x1.2" } "."
                }
            }
        }
    }
}
