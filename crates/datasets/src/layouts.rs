//! What the file names of public face sets mean.

use std::path::Path;

use crate::Photo;

/// Yale B's 64 lightings as (azimuth, elevation), in the order in which they were captured.
/// Its own `.info` files are incomplete for ten subjects and misspelt for another.
#[rustfmt::skip]
const YALE_B_LIGHTINGS: [(i16, i16); 64] = [
    (0, 0), (10, -20), (20, -10), (25, 0), (20, 10), (15, 20), (0, 20), (-15, 20),
    (-20, 10), (-25, 0), (-20, -10), (-10, -20), (0, -20), (50, -40), (60, -20), (70, 0),
    (60, 20), (70, 45), (35, 65), (-35, 65), (-70, 45), (-60, 20), (-70, 0), (-60, -20),
    (-50, -40), (-130, 20), (-110, 15), (-120, 0), (-110, -20), (130, 20), (110, 15), (120, 0),
    (110, -20), (-70, -35), (-85, -20), (-95, 0), (-85, 20), (-110, 40), (-110, 65), (0, 90),
    (110, 65), (110, 40), (85, 20), (95, 0), (85, -20), (70, -35), (-20, -40), (-35, -20),
    (-50, 0), (-35, 15), (-35, 40), (0, 45), (35, 40), (35, 15), (50, 0), (35, -20),
    (20, -40), (0, -35), (-5, -10), (-10, 0), (-5, 10), (5, 10), (10, 0), (5, -10),
];

fn file_name(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()
}

/// Whether this is one of Yale B's unlit frames or corrupt captures, which are not samples.
pub(crate) fn is_yale_b_extra(path: &Path) -> bool {
    file_name(path).is_some_and(|name| {
        name.starts_with("yaleB") && (name.contains("_Ambient.") || name.ends_with(".bad"))
    })
}

/// The pose and capture position of a file named like `yaleB01_P00A-035E+15.pgm`.
pub(crate) fn yale_b_position(path: &Path) -> Option<(u8, usize)> {
    let (_, rest) = path.file_stem()?.to_str()?.strip_prefix("yaleB")?.split_once("_P")?;
    let (pose, rest) = rest.split_once('A')?;
    let (azimuth, elevation) = rest.split_once('E')?;
    let lighting = (azimuth.parse().ok()?, elevation.parse().ok()?);
    let position = YALE_B_LIGHTINGS.iter().position(|&known| known == lighting)?;
    Some((pose.parse().ok()?, position))
}

/// The person in a flat set's file: `m-001` in AR's `M-001-01.bmp`, `subject01` in Yale A's `subject01.sad`.
pub(crate) fn person_in_file_name(path: &Path) -> Option<String> {
    let name = file_name(path)?.split('.').next()?.to_ascii_lowercase();
    let number = |text: &str| text.parse::<u16>().is_ok();
    match *name.split('-').collect::<Vec<_>>() {
        [sex @ ("m" | "w"), person, shot] if number(person) && number(shot) => {
            Some(format!("{sex}-{person}"))
        }
        [subject] if subject.strip_prefix("subject").is_some_and(number) => Some(name),
        _ => None,
    }
}

/// Whether a file is named and sized as one of the crops of AT&T, Extended Yale B or AR.
pub fn is_known_crop(path: &Path) -> bool {
    let size = if is_att(path) {
        (92, 112)
    } else if yale_b_position(path).is_some() {
        (168, 192)
    } else if person_in_file_name(path).is_some_and(|person| person.contains('-')) {
        (120, 165)
    } else {
        return false;
    };
    // A file that cannot be read is reported when it is decoded.
    Photo::open(path).ok().is_none_or(|photo| photo.size() == size)
}

/// Whether a file is placed like `s40/10.pgm`.
fn is_att(path: &Path) -> bool {
    let path = std::path::absolute(path).unwrap_or_default();
    let person = path.parent().and_then(file_name).and_then(|folder| folder.strip_prefix('s'));
    let photo = file_name(&path).and_then(|file| file.strip_suffix(".pgm"));
    let is_up_to = |most: u8, text: Option<&str>| {
        text.and_then(|text| text.parse().ok()).is_some_and(|number| (1..=most).contains(&number))
    };
    is_up_to(40, person) && is_up_to(10, photo)
}

/// If a folder is named like `train` or `Test_set`, its place among such parts, training first.
pub(crate) fn part_of_set(folder: &str) -> Option<usize> {
    const PARTS: [&str; 11] = [
        "train",
        "training",
        "gallery",
        "test",
        "testing",
        "probe",
        "probes",
        "query",
        "val",
        "valid",
        "validation",
    ];
    let word = folder.split(|letter: char| !letter.is_alphabetic()).next()?;
    PARTS.iter().position(|part| word.eq_ignore_ascii_case(part))
}
