//! The `sparsid` command.

mod annotate;
mod commands;
mod console;
mod data;
mod pipeline;
mod report;
mod video;

use std::{io, num::NonZeroUsize, process::ExitCode};

use clap::{Parser, Subcommand};

use commands::*;

/// Recognise faces, and classify any vectors, by sparse representation.
#[derive(Parser)]
#[command(name = "sparsid", version, max_term_width = 100, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How many threads to use [default: all cores]
    #[arg(long, global = true, value_name = "N", display_order = 100)]
    threads: Option<NonZeroUsize>,
}

const EXAMPLES: &str = "\
Examples:
  sparsid demo
  sparsid train people/ -o team.sparsid
  sparsid watch team.sparsid /dev/video0
  sparsid identify team.sparsid new.jpg
  sparsid eval people/ --split first:5 --report report.html

Results go to stdout; progress and warnings go to stderr. Any error exits 2.";

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Train(train::Args),
    Watch(watch::Args),
    Identify(identify::Args),
    Verify(verify::Args),
    Compare(compare::Args),
    Enroll(enroll::Args),
    Forget(forget::Args),
    Rename(rename::Args),
    Set(set::Args),
    Eval(eval::Args),
    Info(info::Args),
    Fetch(fetch::Args),
    Completions(completions::Args),
}

/// The exit code of `verify` for a face that is not let in, and of `compare` for two people.
const REJECTED: u8 = 1;
/// The exit code of any error, as of clap's own.
const FAILED: u8 = 2;

fn main() -> ExitCode {
    // The shells of Windows leave `*.jpg` to the program.
    run(Cli::parse_from(wild::args_os())).unwrap_or_else(|error| {
        // Whoever closed the pipe has read all that they wanted.
        if error.downcast_ref().is_some_and(is_closed_pipe) {
            return ExitCode::SUCCESS;
        }
        console::error(format_args!("{error:#}"));
        ExitCode::from(FAILED)
    })
}

fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    if let Some(threads) = cli.threads {
        let cores = std::thread::available_parallelism()?;
        rayon::ThreadPoolBuilder::new().num_threads(threads.min(cores).get()).build_global()?;
    }
    match cli.command {
        Command::Watch(args) => return watch::run(args),
        Command::Identify(args) => return identify::run(args),
        Command::Verify(args) => return verify::run(args),
        Command::Compare(args) => return compare::run(args),
        Command::Demo(args) => demo::run(args)?,
        Command::Train(args) => train::run(args)?,
        Command::Enroll(args) => enroll::run(args)?,
        Command::Forget(args) => forget::run(args)?,
        Command::Rename(args) => rename::run(args)?,
        Command::Set(args) => set::run(args)?,
        Command::Eval(args) => eval::run(args)?,
        Command::Info(args) => info::run(args)?,
        Command::Fetch(args) => fetch::run(args)?,
        Command::Completions(args) => completions::run(args)?,
    }
    Ok(ExitCode::SUCCESS)
}
