//! Members and strangers accepted by random groups under the defaults: the figures of
//! docs/unlock.md. An argument keeps only the rows whose names hold it.

mod groups;

use std::cell::LazyCell;

use anyhow::Result;
use sparsid::{Encoder, GrayImage, Samples};
use sparsid_benches::faces::{blurred, read, read_changed, sface};

use crate::groups::{Company, Rates, Trial};

const SIZES: [usize; 4] = [1, 3, 10, 30];

fn main() -> Result<()> {
    let filter = std::env::args().nth(1).unwrap_or_default();
    let (sface, gabor) = (sface()?, Encoder::gabor());
    let lfw = |change: fn(GrayImage) -> GrayImage| {
        read_changed("lfw", &sface, 1, |image, _| change(image))
    };
    let [news, small, large, blur] = [
        |image| image,
        |image| framed(&image, 320, 240),
        |image| framed(&image, 640, 480),
        |image| blurred(image, 5.0),
    ]
    .map(|change| LazyCell::new(move || lfw(change).expect("the set is readable")));
    let [att_found, gt_found, att, gt, umist, yale] = [
        ("att", &sface),
        ("gt", &sface),
        ("att", &gabor),
        ("gt", &gabor),
        ("umist", &gabor),
        ("yaleb", &gabor),
    ]
    .map(|(set, encoder)| LazyCell::new(move || read(set, encoder).expect("the set is readable")));
    type Set<'a> = &'a dyn std::ops::Deref<Target = Samples>;
    let rows: [(&str, Set, usize, Set); 13] = [
        ("LFW", &news, 5, &att_found),
        ("LFW in 320×240 frames", &small, 5, &att_found),
        ("LFW in 640×480 frames", &large, 5, &att_found),
        ("LFW", &news, 1, &att_found),
        ("LFW in 320×240 frames", &small, 1, &att_found),
        ("LFW in 640×480 frames", &large, 1, &att_found),
        ("LFW, blurred", &blur, 5, &att_found),
        ("AT&T, detected", &att_found, 5, &news),
        ("GT, detected", &gt_found, 7, &news),
        ("Yale B crops", &yale, 16, &att),
        ("UMIST crops", &umist, 7, &att),
        ("AT&T crops", &att, 5, &gt),
        ("GT crops", &gt, 7, &att),
    ];
    println!(
        "Members / strangers accepted, %.\n\n| Set | Photos | Setting | Group of 1 | 3 | 10 | 30 |\n|---|---|---|---|---|---|---|"
    );
    for (name, set, photos, other) in rows.into_iter().filter(|row| row.0.contains(&filter)) {
        let row = |setting: &str, all: &[Rates], cell: &dyn Fn(&Rates) -> String| {
            println!(
                "| {name} | {photos} | {setting} | {} |",
                Vec::from_iter(all.iter().map(cell)).join(" | ")
            );
        };
        let pair = |[members, strangers]: [f64; 2]| {
            format!("{:.1} / {:.2}", 100.0 * members, 100.0 * strangers)
        };
        for company in [Company::None, Company::Cohort(other), Company::Half(other)] {
            let sizes = SIZES.into_iter().filter(|&size| size < set.names().len());
            let all = sizes
                .map(|size| Trial { set, photos, size, company }.run())
                .collect::<Result<Vec<_>>>()?;
            row(company.name(), &all, &|rates| pair(rates.one_frame));
            if let Company::None = company {
                if set.encoder().embedder().is_some() {
                    row("members at 0.1%: ours, nearest photo", &all, &|rates| {
                        rates.at_equal_rates.map(|share| format!("{:.1}", 100.0 * share)).join(", ")
                    });
                }
                row("five frames", &all, &|rates| pair(rates.five_frames));
                row("four frames and a stranger's", &all, &|rates| {
                    format!("{:.1}", 100.0 * rates.mixed_frames)
                });
            }
        }
    }
    Ok(())
}

/// The photo in the middle of a camera's frame, before a fixed pattern for a room.
fn framed(photo: &GrayImage, width: usize, height: usize) -> GrayImage {
    let side = photo.width().min(height * 5 / 6);
    let photo = photo.view().resized(side, side).expect("the size is not zero");
    let pixel = |x: usize, y: usize| {
        let (u, v) = (x.wrapping_sub((width - side) / 2), y.wrapping_sub((height - side) / 2));
        if u < side && v < side {
            photo.view().get(u, v)
        } else {
            (60 + (x / 37 * 53 + y / 29 * 31) % 140) as u8
        }
    };
    GrayImage::from_fn(width, height, pixel).expect("the size is not zero")
}
