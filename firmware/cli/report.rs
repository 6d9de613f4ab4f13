//! `trepang report`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use trepang_desk::survey::{Gathering, Options, Survey, TransectSize, Weight};
use trepang_footage::recording::{self, Contents};

use crate::terminal;

/// Make a survey's table and report from a recording, or make the report again after the table was edited
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  trepang report dive.mcap --out results\n  \
    trepang report results --size-limit 160 --weight cm:0.35,2.1 --transect 50x1.2")]
pub struct Report {
    /// A recording, or a folder that --out made
    input: PathBuf,
    /// Where a recording's survey goes [default: beside it, in NAME-survey]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    survey: SurveyOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Survey (kept in its folder for next time)")]
pub struct SurveyOptions {
    /// Class each length as above, below or uncertain
    #[arg(long, value_name = "MM", value_parser = millimetres)]
    size_limit: Option<f64>,
    /// Grams are A × length^B × breadth^C, with both in UNIT, which is mm or cm
    #[arg(long, value_name = "UNIT:A,B[,C]")]
    weight: Option<Weight>,
    /// The size in metres of each transect, or of transect N, for the density. May be repeated
    #[arg(long, value_name = "[N=]LENGTHxWIDTH")]
    transect: Vec<TransectSize>,
    /// Forget the ones that were given before
    #[arg(long)]
    reset: bool,
}

fn millimetres(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|length| (1.0..=1e4).contains(length)).ok_or("expected millimetres, from 1 to 10000")
}

impl SurveyOptions {
    pub fn given(&self) -> Options {
        let Self { size_limit, weight, ref transect, reset } = *self;
        Options { size_limit_mm: size_limit, weight, transects: transect.clone(), reset }
    }
}

impl Report {
    pub fn run(self) -> Result<()> {
        if !recording::is_at(&self.input) {
            let name = self.input.display();
            ensure!(self.input.is_dir(), "{name} is neither a survey's folder nor a recording, which ends in .mcap");
            let is_elsewhere = self.out.is_some_and(|out| out.canonicalize().ok() != self.input.canonicalize().ok());
            ensure!(!is_elsewhere, "a folder's report is made in that folder: leave out --out, or copy {name} first");
            return Survey::remake(&self.input, self.survey.given());
        }
        let contents = Contents::read(&self.input)?;
        let beside = format!("{}-survey", self.input.file_stem().unwrap_or_default().display());
        let (out, progress) =
            (self.out.unwrap_or(self.input.with_file_name(beside)), terminal::progress(contents.frames));
        let gathering = Gathering::of_recording(&self.input, &contents, &out, || progress.inc(1))?;
        drop(progress);
        gathering.finish(self.survey.given())
    }
}
