//! UTKFace (Zhang, Song and Qi 2017): one portrait each of people of all ages, with its makers' labels.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sparsid::datasets::list_photos;
use sparsid::{Encoder, SILENT, Samples};

use crate::faces::{is_usable, path};

/// The set's five groups, by their numbers in its file names.
const GROUPS: [&str; 5] = ["White", "Black", "Asian", "Indian", "other"];
const AGES: [RangeInclusive<u32>; 6] = [1..=2, 3..=9, 10..=19, 20..=39, 40..=59, 60..=116];

/// Every other portrait.
#[derive(Clone, Copy)]
pub enum Half {
    /// What the map and the bars are derived from.
    Calibration,
    /// What they are then judged on.
    HeldOut,
}

impl Half {
    /// Its files.
    pub fn paths(self) -> Result<Vec<PathBuf>> {
        let all = list_photos(path("utkface")?)?.photos;
        Ok(all.into_iter().skip(self as usize).step_by(2).collect())
    }

    /// Each group and each band of ages, with every portrait taken for another person.
    pub fn populations(self, encoder: &Encoder) -> Result<Vec<(String, Samples)>> {
        let paths = self.paths()?;
        let labels: Vec<_> = paths.iter().map(|path| age_and_group(path)).collect::<Result<_>>()?;
        let all = Samples::from_fn(encoder, paths.len(), SILENT, |i| {
            anyhow::Ok((i.to_string(), encoder.encode_file(&paths[i])?))
        })?;
        let those = |belongs: &dyn Fn([u32; 2]) -> bool| {
            let chosen = (0..all.len()).filter(|&i| belongs(labels[i]) && is_usable(&all, i));
            all.select(&Vec::from_iter(chosen))
        };
        let groups = GROUPS.iter().zip(0..).map(|(name, number)| {
            (format!("UTKFace, {name}"), those(&|[_, group]| group == number))
        });
        let ages = AGES.iter().map(|band| {
            let name = format!("UTKFace, aged {}–{}", band.start(), band.end());
            (name, those(&|[age, _]| band.contains(&age)))
        });
        Ok(groups.chain(ages).collect())
    }
}

/// From a name such as `25_1_3_20170119.jpg`: age, sex, group.
fn age_and_group(path: &Path) -> Result<[u32; 2]> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let field = |place: usize| name.split('_').nth(place)?.parse().ok();
    let labels =
        field(0).zip(field(2)).with_context(|| format!("{name}: not named as in UTKFace"))?;
    Ok(labels.into())
}
