//! What the binary says about itself.

use crate::harness::*;

fn commands() -> Vec<String> {
    let help = succeed(&mut trepang("--help")).stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    // A description that wraps goes on further in.
    let names = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    let names: Vec<_> = names.filter(|name| *name != "help").map(String::from).collect();
    assert!(names.len() > 10, "{help}");
    names
}

#[test]
fn every_command_has_an_example_of_itself() {
    for name in commands() {
        let help = succeed(trepang(&name).arg("--help")).stdout;
        let example = help.split_once("\nExample").map_or("", |(_, example)| example);
        assert!(example.contains(&format!("trepang {name}")), "{help}");
    }
}

#[test]
fn completions_know_every_command() {
    let names = commands();
    for shell in ["bash", "zsh", "fish"] {
        let script = succeed(trepang("completions").arg(shell)).stdout;
        assert!(names.iter().all(|name| script.contains(name)) && script.contains("optics"), "{shell}");
    }
    exits_with(2, trepang("completions").arg("csh"));
}
