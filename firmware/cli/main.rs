//! The `trepang` command: arguments and output, with one file for each command.

mod bench;
mod calibrate;
mod calibration;
mod check;
mod completions;
mod demo;
mod detect;
mod doctor;
mod eval;
mod identity;
mod inspect;
mod interruption;
mod model;
mod monitor;
mod numbers;
mod output;
mod printer;
mod records;
mod replay;
mod report;
mod run;
mod scores;
mod simulate;
mod sinks;
mod survey_sink;
mod terminal;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use trepang_service::allocations::Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[derive(Parser)]
#[command(version, about)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Demo),
    Run(run::Run),
    Doctor(doctor::Doctor),
    Replay(Box<replay::Replay>),
    Report(report::Report),
    Detect(detect::Detect),
    Monitor(monitor::Monitor),
    Calibrate(calibrate::Calibrate),
    Check(check::Check),
    Eval(eval::Eval),
    Inspect(inspect::Inspect),
    Simulate(simulate::Simulate),
    Bench(bench::Bench),
    Completions(completions::Completions),
}

fn main() -> ExitCode {
    let command = Arguments::parse().command;
    terminal::start_logging();
    let outcome = match command {
        Command::Demo(demo) => demo.run(),
        Command::Run(run) => run.run(),
        Command::Doctor(doctor) => doctor.run(),
        Command::Replay(replay) => replay.run(),
        Command::Report(report) => report.run(),
        Command::Detect(detect) => detect.run(),
        Command::Monitor(monitor) => monitor.run(),
        Command::Calibrate(calibrate) => calibrate.run(),
        Command::Check(check) => check.run(),
        Command::Eval(eval) => eval.run(),
        Command::Inspect(inspect) => inspect.run(),
        Command::Simulate(simulate) => simulate.run(),
        Command::Bench(bench) => bench.run(),
        Command::Completions(completions) => completions.run(Arguments::command()),
    };
    match outcome {
        // A reader such as `head` has had all that it wanted.
        Err(error) if !error.is::<output::ReaderLeft>() => {
            log::error!("{error:#}");
            interruption::end_if_interrupted();
            if calibration::lacks_argument(&error) { ExitCode::from(2) } else { ExitCode::FAILURE }
        }
        _ => ExitCode::SUCCESS,
    }
}
