//! The `sparsid` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    // The shells of Windows leave `*.jpg` to the program.
    let status = sparsid_cli::run(wild::args_os().collect());
    ExitCode::from(status as u8)
}
