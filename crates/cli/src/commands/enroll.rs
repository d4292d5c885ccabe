use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use sparsid::{Options, Recognizer};
use sparsid_datasets::{Labels, clean_name};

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
    /// Photos, folders of photos, or tables. Of a table or a folder of several people, NAME's are taken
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
                let own = samples_of(&name, data, path, model.names())?;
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

/// The samples of `name` in one input, which must not lend that name to other people.
fn samples_of(name: &str, data: &Data, input: &Path, members: &[String]) -> Result<Vec<usize>> {
    let (labels, are_people) = match data {
        Data::Table { table, .. } => (table.labels().clone(), true),
        Data::Photos { paths, .. } => {
            let folders: Labels = paths.iter().map(|photo| sub_folder(input, photo)).collect();
            // Sub-folders may as well be years or places. They are people if one has a known name.
            let is_person = |folder: &String| folder == name || members.contains(folder);
            let are_people = folders.names().iter().any(is_person);
            (folders, are_people)
        }
    };
    let is_mixed = are_people && labels.names().len() > 1;
    let own = Vec::from_iter((0..data.len()).filter(|&i| !is_mixed || labels.name_of(i) == name));
    ensure!(!own.is_empty(), "{}: has several labels, and none is `{name}`", input.display());
    Ok(own)
}

/// The folder directly under `root` that holds `photo`; empty if there is none.
fn sub_folder<'a>(root: &Path, photo: &'a Path) -> Cow<'a, str> {
    let folders = photo.parent().and_then(|parent| parent.strip_prefix(root).ok());
    folders.and_then(|folders| folders.iter().next()).unwrap_or_default().to_string_lossy()
}
