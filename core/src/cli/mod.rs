//! The `caudao` command. It is in the library so that the Python wheel can run it too.

mod circuit;
mod fleet;
mod simulate;
mod simulator;

use std::error::Error;
use std::ffi::OsString;
use std::io::{self, Write};

use clap::{Parser, Subcommand};
use tabwriter::TabWriter;

use crate::state::State;

type Outcome = Result<(), Box<dyn Error>>;

/// Shows and steers a fleet's circuits, and simulates incidents.
#[derive(Parser)]
#[command(name = "caudao", bin_name = "caudao", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print JSON instead of a table
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// List the circuits that are in trouble or forced, or lately were
    Status(fleet::Server),
    /// Print each change as it happens
    Watch(fleet::Server),
    /// Make every member reject this circuit's calls, until further notice
    ForceOpen(fleet::Target),
    /// Make every member admit this circuit's calls, until further notice
    ForceClosed(fleet::Target),
    /// Close this circuit on every member, and let them judge again
    Reset(fleet::Target),
    /// Compare how breakers decide in simulated incidents
    Simulate(simulate::Arguments),
}

/// Runs the command, whose first argument is the program's name, and gives its exit code.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments = Vec::from_iter(arguments);
    let Arguments { command, json } = match Arguments::try_parse_from(&arguments) {
        Ok(arguments) => arguments,
        Err(usage) => return print_usage(&usage, &arguments),
    };
    let outcome = match command {
        Command::Status(server) => fleet::status(&server, json),
        Command::Watch(server) => fleet::watch(&server, json),
        Command::ForceOpen(target) => fleet::order(&target, State::ForcedOpen, json),
        Command::ForceClosed(target) => fleet::order(&target, State::ForcedClosed, json),
        Command::Reset(target) => fleet::order(&target, State::Closed, json),
        Command::Simulate(arguments) => simulate::run(&arguments, json),
    };
    match outcome {
        Ok(()) => 0,
        // A reader such as `head` has seen enough.
        Err(error)
            if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) =>
        {
            0
        }
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: {error}");
            1
        }
    }
}

fn print_usage(usage: &clap::Error, arguments: &[OsString]) -> u8 {
    // It repeats an argument that is out of place, which may be a URL with a password.
    let logins = arguments
        .iter()
        .filter_map(|word| Some(word.to_str()?.split_once("://")?.1.rsplit_once('@')?.0));
    let text = logins.fold(usage.to_string(), |text, login| text.replace(&format!("{login}@"), ""));
    let _ = if usage.use_stderr() {
        write!(io::stderr(), "{text}")
    } else {
        write!(io::stdout(), "{text}")
    };
    usage.exit_code() as u8
}

/// Prints lines whose cells are separated by tabs, in aligned columns.
fn print_table(lines: impl IntoIterator<Item = String>) -> Outcome {
    let mut table = TabWriter::new(io::stdout());
    lines.into_iter().try_for_each(|line| writeln!(table, "{line}"))?;
    Ok(table.flush()?)
}

fn print_json(value: &impl serde::Serialize) -> Outcome {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(value)?)?)
}
