//! Accuracy as more of each probe is corrupted or covered, after Wright et al., "Robust Face
//! Recognition via Sparse Representation" (2009).

use std::path::Path;

use anyhow::Result;
use sparsid::{Encoder, Experiment, GrayImage, Options, Probes, ProjectionKind, SILENT, Source};
use sparsid_datasets::{Dataset, Error, Folder, Labels, Occlusion, Partition};

use crate::faces::Faces;
use crate::figure::Figure;
use crate::scores::CORRECT;

/// Half the papers' size each way: a robust code has an atom for nearly every spoilt pixel.
const SIZE: (usize, usize) = (42, 48);
/// The most probes, which are spread evenly over the test photos.
const PROBES: usize = 100;
/// Yale B's subsets 1 and 2 are lit from within the first of these angles, in degrees, and its
/// subset 3 from within the second.
const SUBSETS: [f64; 2] = [26.0, 55.0];

/// Some of a folder's photos at one size, so that every method meets the very same probes.
struct Resized<'a> {
    folder: &'a Folder,
    chosen: Vec<usize>,
    labels: Labels,
}

impl<'a> Resized<'a> {
    fn new(folder: &'a Folder, chosen: Vec<usize>) -> Self {
        let labels = chosen.iter().map(|&photo| folder.labels().name_of(photo)).collect();
        Self { folder, chosen, labels }
    }
}

impl Dataset for Resized<'_> {
    fn labels(&self) -> &Labels {
        &self.labels
    }

    fn origin(&self, sample: usize) -> String {
        self.folder.origin(self.chosen[sample])
    }

    fn image_reduced(&self, sample: usize, _min_side: usize) -> Result<GrayImage, Error> {
        let photo = self.folder.image(self.chosen[sample])?;
        Ok(photo.view().resized(SIZE.0, SIZE.1).expect("the size is in range"))
    }
}

/// The paper's split of Yale B: subsets 1 and 2 against subset 3. Other sets give `None`.
fn by_lighting(folder: &Folder) -> Option<Partition> {
    let angle = |path: &Path| {
        let (azimuth, elevation) =
            path.file_stem()?.to_str()?.rsplit_once('A')?.1.split_once('E')?;
        let cosine = |degrees: &str| Some(degrees.parse::<f64>().ok()?.to_radians().cos());
        Some((cosine(azimuth)? * cosine(elevation)?).acos().to_degrees())
    };
    let mut partition = Partition::default();
    for (photo, path) in folder.paths().iter().enumerate() {
        match angle(path)? {
            angle if angle < SUBSETS[0] => partition.train.push(photo),
            angle if angle < SUBSETS[1] => partition.test.push(photo),
            _ => {}
        }
    }
    Some(partition)
}

pub fn curves(faces: &Faces) -> Result<Vec<Figure>> {
    let Partition { train, test } = by_lighting(&faces.folder).unwrap_or(faces.partition.clone());
    let every = test.len().div_ceil(PROBES);
    let train = Resized::new(&faces.folder, train);
    let test = Resized::new(&faces.folder, test.into_iter().step_by(every).collect());

    let pixels = Encoder::pixels(SIZE.0, SIZE.1)?;
    let whole = Options { projection: ProjectionKind::None, ..Options::default() };
    let methods = [
        ("Pixels", pixels.clone(), whole.clone()),
        ("Pixels, robust", pixels, Options { robust: true, ..whole }),
        ("Default (Gabor)", Encoder::gabor(), Options::default()),
    ];
    let curve = |name, title, x: (_, &[usize]), spoil: fn(f64) -> Occlusion| {
        let mut figure = Figure::new(name, title, x, CORRECT);
        for (method, encoder, options) in &methods {
            let probes = Probes::Other(Source::Images(&test));
            let mut experiment = Experiment::new(encoder.clone(), Source::Images(&train), probes);
            experiment.options = options.clone();
            for (point, &percent) in x.1.iter().enumerate() {
                experiment.occlusion = Some(spoil(percent as f64 / 100.0));
                figure.record(method, point, 100.0 * experiment.run(SILENT)?.closed.rank1);
            }
        }
        anyhow::Ok(figure)
    };
    let [corrupted, covered] = [15, 10].map(|step| [0, 1, 2, 3, 4, 5, 6].map(|i| i * step));
    Ok(vec![
        curve("corrupted", "random pixels", ("% corrupted", &corrupted), Occlusion::Pixels)?,
        curve("covered", "an unrelated picture", ("% covered", &covered), Occlusion::Block)?,
    ])
}
