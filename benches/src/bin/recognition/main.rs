//! The figures of docs/recognition.md.

mod accuracy;
mod scale;

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match *arguments.iter().map(String::as_str).collect::<Vec<_>>() {
        ["accuracy"] => accuracy::defaults().and_then(|()| accuracy::others()),
        ["accuracy", "defaults"] => accuracy::defaults(),
        ["scale", people, photos] => scale::run(people.parse()?, photos.parse()?),
        _ => bail!("usage: recognition accuracy [defaults] | scale PEOPLE PHOTOS"),
    }
}
