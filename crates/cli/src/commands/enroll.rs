use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use sparsid::{Options, Recognizer};
use sparsid_datasets::clean_name;

use super::{check_output, info};
use crate::{
    console::{self, printable, say},
    data::{Data, TableArgs, keep_certain, read_samples},
    pipeline::Pipeline,
};

/// Add a person to a model, or more photos of them; the model is created if there is none
///
/// The earlier photos are not needed. Pipeline flags take effect only when the model is created.
#[derive(clap::Args)]
pub struct Args {
    /// The model file to change or create. It holds biometric data
    model: PathBuf,
    /// Who the photos show
    name: String,
    /// Photos, folders of photos, or tables. Of a table with several labels, NAME's rows are taken
    #[arg(required = true, value_name = "IMAGE")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    pipeline: Pipeline,
    #[command(flatten)]
    table: TableArgs,
}

pub fn run(args: Args) -> Result<()> {
    let name = clean_name(&args.name);
    // `enroll MODEL *.jpg` would take the first photo for the name.
    let is_photo = Path::new(&name).is_file() && sparsid_datasets::is_photo(name.as_ref());
    ensure!(
        !is_photo,
        "{name} is a photo; the person's name comes first: enroll MODEL NAME IMAGE..."
    );
    ensure!(
        !(name.contains(std::path::is_separator) && Path::new(&name).exists()),
        "{name} is a path; the person's name comes first: enroll MODEL NAME IMAGE..."
    );
    check_output(&args.model)?;

    let mut added = 0;
    let model = console::with_progress(|| {
        Recognizer::update(&args.model, |model| {
            let first = Data::unlabelled(
                &args.inputs[0],
                &args.table,
                model.as_ref().map(Recognizer::encoder),
            )?;
            let mut model = args.check_or_create(model, &first)?;
            let mut inputs = vec![first];
            for path in &args.inputs[1..] {
                inputs.push(Data::unlabelled(path, &args.table, Some(model.encoder()))?);
            }
            let mut chosen = Vec::new();
            for (data, path) in inputs.iter().zip(&args.inputs) {
                let own = samples_of(&name, data);
                ensure!(
                    !own.is_empty(),
                    "{}: has several labels, and none is `{name}`",
                    path.display()
                );
                chosen.extend(own.into_iter().map(|sample| (name.as_str(), data, sample)));
            }
            let mut samples = read_samples(model.encoder(), chosen.len(), |i| chosen[i])?;
            added = keep_certain(&mut samples, |i| chosen[i].1.place(chosen[i].2))?.len();
            model.enroll_with(&samples, &console::progress)?;
            anyhow::Ok(model)
        })
    })?;
    let (added, file) =
        (info::samples(added, model.encoder().features()), printable(args.model.display()));
    Ok(say!("Enrolled {added} of {name}. {file}: {}.", info::summary(&model))?)
}

impl Args {
    fn check_or_create(&self, model: Option<Recognizer>, data: &Data) -> Result<Recognizer> {
        let Some(model) = model else {
            let options = self.pipeline.options(Options::default())?;
            return Ok(Recognizer::new(self.pipeline.encoder(data)?, options)?);
        };
        let same = self.pipeline.options(model.options().clone())? == *model.options()
            && self.pipeline.agrees_with(model.encoder())?;
        let file = self.model.display();
        ensure!(
            same,
            "{file} was made with another pipeline; leave those flags out, or train it anew"
        );
        model.encoder().fetch_networks(console::downloading)?;
        Ok(model)
    }
}

fn samples_of(name: &str, data: &Data) -> Vec<usize> {
    let labels = data.labels();
    (0..data.len()).filter(|&row| labels.names().len() < 2 || labels.name_of(row) == name).collect()
}
