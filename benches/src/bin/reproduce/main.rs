//! The papers' experiments. `cargo xtask reproduce` runs this as `reproduce OUT NAME,NAME [AR]`.

mod confidence;
mod faces;
mod figure;
mod fmp;
mod occlusion;
mod opti_src;
mod residuals;
mod scores;

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use faces::Faces;

fn main() -> Result<()> {
    let mut arguments = env::args_os().skip(1);
    let (out, experiments) = (arguments.next().zip(arguments.next()))
        .context("run this program as `cargo xtask reproduce`")?;
    let out = PathBuf::from(out);
    let sets = Faces::find(arguments.next().map(PathBuf::from))?;
    ensure!(
        !sets.is_empty(),
        "no faces: set SPARSID_DATA to a folder that holds `att` or `yaleb`, or give --ar"
    );
    fs::create_dir_all(&out).with_context(|| format!("cannot create {}", out.display()))?;

    for faces in &sets {
        for experiment in experiments.to_string_lossy().split(',') {
            eprintln!("{}: {experiment}", faces.title);
            let figures = match experiment {
                "coherence" => opti_src::coherence(faces),
                "accuracy" => opti_src::accuracy(faces),
                "pool" => opti_src::pool(faces),
                "growth" => opti_src::growth(faces),
                "residuals" => residuals::compare(faces),
                "confidence" => confidence::accepted(faces),
                "solvers" => fmp::solvers(faces),
                "occlusion" => occlusion::curves(faces),
                other => bail!("there is no experiment `{other}`"),
            };
            for figure in figures.with_context(|| format!("{experiment} on {}", faces.title))? {
                println!("{}", figure.table(faces.title));
                let path = out.join(format!("{}-{}.svg", faces.name, figure.name));
                (figure.plot(faces.title, &path))
                    .with_context(|| format!("cannot write {}", path.display()))?;
            }
        }
    }
    eprintln!("The plots are in {}", out.display());
    Ok(())
}
