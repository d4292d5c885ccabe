//! What the layout of Gabor features tells about a face and its camera.

use sparsid_features::Gabor;

use crate::vector::add_scaled;

const CELLS: usize = 10;
const CHANNELS: usize = Gabor::DIM / (CELLS * CELLS);
/// The share of a cell that blurring gives to each of its two neighbours.
const BLUR: f32 = 0.2;

/// A face with what is personal taken out: made symmetric, then blurred.
pub(crate) fn anonymous(face: &[f32]) -> Vec<f32> {
    blurred(&symmetric(face))
}

fn symmetric(face: &[f32]) -> Vec<f32> {
    // The second half of a cell's channels mirrors the first, so a mirrored row of cells is its
    // half cells in reverse.
    let rows = face.chunks_exact(CELLS * CHANNELS);
    let mirrored: Vec<_> = rows.flat_map(|row| row.rchunks_exact(CHANNELS / 2)).collect();
    (mirrored.concat().iter().zip(face)).map(|(a, b)| (a + b) / 2.0).collect()
}

fn blurred(face: &[f32]) -> Vec<f32> {
    let along = |values: &[f32], step: usize| {
        let mut out: Vec<f32> = values.iter().map(|x| (1.0 - 2.0 * BLUR) * x).collect();
        for (i, out) in out.chunks_exact_mut(step).enumerate() {
            let (start, place) = (i - i % CELLS, i % CELLS);
            for beside in [place.saturating_sub(1), (place + 1).min(CELLS - 1)] {
                add_scaled(out, BLUR, &values[(start + beside) * step..]);
            }
        }
        out
    };
    along(&along(face, CHANNELS), CELLS * CHANNELS)
}

/// The symmetric detail of a face. It is mostly where eyes, nose and mouth fall in the frame, which
/// people share if one camera took them and one rule cropped them.
pub(crate) fn framing(face: &[f32]) -> Vec<f32> {
    let mut detail = symmetric(face);
    let coarse = blurred(&detail);
    add_scaled(&mut detail, -1.0, &coarse);
    detail
}

#[cfg(test)]
mod tests {
    use sparsid_features::{Extractor, GrayImage};

    use super::*;

    #[test]
    fn a_face_and_its_mirror_image_have_one_symmetric_part() {
        let image = GrayImage::from_fn(64, 64, |x, y| (x * x + 3 * x * y) as u8).unwrap();
        let gabor = Gabor::default();
        let [face, mirrored] =
            [image.view(), image.view().mirrored()].map(|v| gabor.features(v).unwrap());
        let mean = face.iter().zip(&mirrored).map(|(a, b)| (a + b) / 2.0);
        assert!(mean.zip(symmetric(&face)).all(|(a, b)| (a - b).abs() < 1e-3));
    }

    #[test]
    fn blurring_spreads_a_cell_to_its_neighbours_and_loses_nothing() {
        let mut face = vec![0.0; Gabor::DIM];
        face[CELLS * CHANNELS + 5] = 1.0;
        let blurred = blurred(&face);
        assert!((blurred.iter().sum::<f32>() - 1.0).abs() < 1e-6);
        let touched = (0..Gabor::DIM).filter(|&i| blurred[i] > 0.0);
        assert!(touched.eq([0, 1, 10, 11, 20, 21].map(|cell| cell * CHANNELS + 5)));
    }
}
