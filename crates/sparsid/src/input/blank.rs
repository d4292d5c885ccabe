//! Telling a picture from a blank or noisy frame.

use sparsid_features::Gray;

/// The points looked at along each side.
const GRID: usize = 32;
/// Below this standard deviation in grey levels a frame is blank.
const LEAST_CONTRAST: f32 = 1.0;
/// Below this correlation between neighbouring points a frame is noise. Faces are above 0.6.
const LEAST_CORRELATION: f32 = 0.2;

/// Whether a frame shows anything. A black frame would match another black frame perfectly, so no
/// score can settle this.
pub(crate) fn shows_something(image: Gray<'_>) -> bool {
    let (columns, rows) = (image.width().min(GRID), image.height().min(GRID));
    let xs: [usize; GRID] = std::array::from_fn(|i| (2 * i + 1) * image.width() / (2 * columns));
    let (mut sum, mut squares, mut steps) = (0, 0, 0);
    let mut above = [0; GRID];
    for row in 0..rows {
        let y = (2 * row + 1) * image.height() / (2 * rows);
        for (above, &x) in above.iter_mut().zip(&xs[..columns]) {
            let level = i64::from(image.get(x, y));
            sum += level;
            squares += level * level;
            steps += i64::from(row > 0) * (level - *above).pow(2);
            *above = level;
        }
    }
    let count = (columns * rows) as i64;
    let variance = (count * squares - sum * sum) as f32 / (count * count) as f32;
    let mean_step = steps as f32 / (columns * (rows - 1)).max(1) as f32;
    // In a thumbnail, neighbouring pixels differ as much as noise does.
    let noise = rows == GRID && mean_step > 2.0 * variance * (1.0 - LEAST_CORRELATION);
    variance >= LEAST_CONTRAST.powi(2) && !noise
}
