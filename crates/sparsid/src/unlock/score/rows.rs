//! The fit of a table's row to the nearest rows of a class.

use std::ops::Range;

use super::NEIGHBOURS;
use crate::vector::{add_scaled, highest, squared_distance};

/// The cosine of the angle whose tangent is the distance from the `probe` to the mean of its
/// nearest few `rows`, however many serve it best. The rows that are `out` take their copies along.
pub(super) fn fit(rows: &[f32], probe: &[f32], out: Range<usize>) -> Option<f32> {
    let nearness = rows.chunks_exact(probe.len()).map(|row| -squared_distance(row, probe));
    let stays =
        |(row, nearness): &(usize, f32)| out.is_empty() || !(out.contains(row) || *nearness == 0.0);
    let mut offsets = vec![0.0; probe.len()];
    let with_next = |((row, _), count): ((usize, f32), u8)| {
        add_scaled(&mut offsets, 1.0, &rows[row * probe.len()..]);
        add_scaled(&mut offsets, -1.0, probe);
        let square =
            offsets.iter().map(|offset| offset * offset).sum::<f32>() / f32::from(count).powi(2);
        (1.0 + square).sqrt().recip()
    };
    highest(nearness.enumerate().filter(stays), NEIGHBOURS)
        .into_iter()
        .zip(1..)
        .map(with_next)
        .reduce(f32::max)
}
