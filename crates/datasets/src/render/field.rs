//! A grid of values over the face, and the soft shapes that are painted on it.
//!
//! The origin is the centre, x runs from −1 to 1, and y runs downward at the same scale.

pub(super) const WIDTH: usize = 96;
pub(super) const HEIGHT: usize = 112;
pub(super) const CELLS_PER_UNIT: f32 = WIDTH as f32 / 2.0;

/// The coordinate of a cell on an axis of `len` cells.
pub(super) fn coordinate(cell: usize, len: usize) -> f32 {
    (cell as f32 - (len - 1) as f32 / 2.0) / CELLS_PER_UNIT
}

/// The inverse of [`coordinate`], kept short of the last cell so that it has a right neighbour.
fn cell(coordinate: f32, len: usize) -> f32 {
    (coordinate * CELLS_PER_UNIT + (len - 1) as f32 / 2.0).clamp(0.0, len as f32 - 1.001)
}

/// An ellipse whose horizontal axis may slope and curve.
#[derive(Clone, Copy)]
pub(super) struct Blob {
    centre: [f32; 2],
    radii: [f32; 2],
    slope: f32,
    curve: f32,
}

impl Blob {
    pub fn new(centre: [f32; 2], radii: [f32; 2]) -> Self {
        Self { centre, radii, slope: 0.0, curve: 0.0 }
    }

    pub fn bent(self, slope: f32, curve: f32) -> Self {
        Self { slope, curve, ..self }
    }
}

pub(super) struct Field(pub Vec<f32>);

impl Field {
    pub fn from_fn(mut value: impl FnMut(f32, f32) -> f32) -> Self {
        let mut values = vec![0.0; WIDTH * HEIGHT];
        for (row, values) in values.chunks_exact_mut(WIDTH).enumerate() {
            for (column, slot) in values.iter_mut().enumerate() {
                *slot = value(coordinate(column, WIDTH), coordinate(row, HEIGHT));
            }
        }
        Self(values)
    }

    /// Adds a smooth hill.
    pub fn raise(&mut self, blob: Blob, height: f32) {
        self.update(blob, |value, inside| value + height * inside * inside);
    }

    /// Covers a shape with `tone`. Hardness 1 fades from the centre; more gives a crisp edge.
    pub fn paint(&mut self, blob: Blob, tone: f32, hardness: f32) {
        self.update(blob, |value, inside| value + (tone - value) * (inside * hardness).min(1.0));
    }

    /// Draws the outline of a shape.
    pub fn outline(&mut self, blob: Blob, tone: f32) {
        self.update(blob, |value, inside| {
            value + (tone - value) * (1.0 - 6.0 * (inside - 0.17).abs()).max(0.0)
        });
    }

    /// Passes each value under `blob` to `change`, with 1 at the centre falling to 0 at the edge.
    fn update(&mut self, blob: Blob, change: impl Fn(f32, f32) -> f32) {
        let Blob { centre: [x, y], radii: [rx, ry], slope, curve } = blob;
        let span = |middle: f32, reach: f32, len| {
            cell(middle - reach, len) as usize..cell(middle + reach, len) as usize + 2
        };
        let columns = span(x, rx, WIDTH);
        let (left, per_rx, per_ry) = (coordinate(columns.start, WIDTH) - x, 1.0 / rx, 1.0 / ry);
        for row in span(y, ry + slope.abs() * rx + curve.abs() * rx * rx, HEIGHT) {
            let dy = coordinate(row, HEIGHT) - y;
            for (step, value) in (0..).zip(&mut self.0[row * WIDTH..][columns.clone()]) {
                let dx = left + step as f32 * (1.0 / CELLS_PER_UNIT);
                let (u, v) = (dx * per_rx, (dy - (slope + curve * dx) * dx) * per_ry);
                *value = change(*value, (1.0 - u * u - v * v).max(0.0));
            }
        }
    }

    /// The value of the cell at a point.
    pub fn nearest(&self, x: f32, y: f32) -> f32 {
        self.0[(cell(y, HEIGHT) + 0.5) as usize * WIDTH + (cell(x, WIDTH) + 0.5) as usize]
    }

    /// The value at a point, between its four cells.
    pub fn bilinear(&self, x: f32, y: f32) -> f32 {
        let (x, y) = (cell(x, WIDTH), cell(y, HEIGHT));
        let (column, row) = (x as usize, y as usize);
        let mix = |a: f32, b: f32, share: f32| a + (b - a) * share;
        let along = |start: usize| mix(self.0[start], self.0[start + 1], x - column as f32);
        mix(along(row * WIDTH + column), along((row + 1) * WIDTH + column), y - row as f32)
    }
}
