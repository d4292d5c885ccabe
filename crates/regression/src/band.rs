//! A few samples at a time, laid out so that their products are summed at the CPU's full speed.
//!
//! A general matrix product would copy them once more, and could not fetch the next meanwhile.

use bytemuck::{cast_slice, cast_slice_mut};
use faer::MatRef;
use pulp::Simd;
use sparsid_solvers::memory::prefetch;

use crate::Real;

/// The most samples in a band: enough to repay adding to the sums, and few enough to stay in cache.
pub(crate) const SAMPLES: usize = 128;
/// One more is for the scatter between bands. That also keeps panels out of each other's cache sets.
const HEIGHT: usize = SAMPLES + 1;
/// Columns come in multiples of this, which fill whole registers and whole tiles.
const COLUMNS: usize = 8;
/// The panels in a tile of sums.
const PANELS: usize = 3;

pub(crate) struct Band<S: Simd> {
    simd: S,
    /// Each holds one register of columns, for every sample.
    panels: Vec<[S::f64s; HEIGHT]>,
    /// The sums of products by columns, of which the lower triangle counts.
    sums: Vec<S::f64s>,
}

/// Where a band's samples lay, for one register of columns.
pub(crate) struct Place<V> {
    /// The first sample, or zeros.
    pub origin: V,
    /// From there to the mean.
    pub offsets: V,
    /// The sum of the distances from the origin.
    pub spreads: V,
}

impl<S: Simd> Band<S> {
    pub const LANES: usize = size_of::<S::f64s>() / size_of::<f64>();

    #[inline(always)]
    pub fn new(simd: S, width: usize) -> Self {
        let (width, zero) = (width.next_multiple_of(COLUMNS), simd.splat_f64s(0.0));
        let panels = width / Self::LANES;
        Self { simd, panels: vec![[zero; HEIGHT]; panels], sums: vec![zero; panels * width] }
    }

    #[inline(always)]
    pub fn set(&mut self, sample: usize, column: usize, value: f64) {
        let panel: &mut [f64] = cast_slice_mut(&mut self.panels[column / Self::LANES]);
        panel[sample * Self::LANES + column % Self::LANES] = value;
    }

    /// Copies these `rows` of `matrix` to the columns from `first` on.
    #[inline(always)]
    pub fn load<T: Real>(&mut self, first: usize, matrix: MatRef<T>, rows: &[usize]) {
        let mut done = 0;
        if let Some(matrix) = matrix.try_as_row_major().filter(|_| first == 0) {
            for (sample, &row) in rows.iter().enumerate() {
                let registers = matrix.row(row).as_slice().chunks_exact(Self::LANES);
                for (panel, entries) in self.panels.iter_mut().zip(registers) {
                    let lanes: &mut [f64] = cast_slice_mut(&mut panel[sample..=sample]);
                    lanes.iter_mut().zip(entries).for_each(|(to, &from)| *to = from.into());
                }
            }
            done = matrix.ncols() - matrix.ncols() % Self::LANES;
        }
        for j in done..matrix.ncols() {
            let (column, lane) = (matrix.col(j), (first + j) % Self::LANES);
            let panel: &mut [f64] = cast_slice_mut(&mut self.panels[(first + j) / Self::LANES]);
            for (lanes, &row) in panel.chunks_exact_mut(Self::LANES).zip(rows) {
                lanes[lane] = column[row].into();
            }
        }
    }

    /// Takes from a panel's samples their mean under `shares`, if there are any, and scales each by
    /// its entry of `roots`.
    #[inline(always)]
    pub fn centre(
        &mut self,
        panel: usize,
        shares: Option<&[f64]>,
        roots: &[f64],
    ) -> Place<S::f64s> {
        let (simd, zero) = (self.simd, self.simd.splat_f64s(0.0));
        let samples = &mut self.panels[panel][..roots.len()];
        let origin = if shares.is_some() { samples[0] } else { zero };
        let (mut offsets, mut spreads) = (zero, zero);
        for (&sample, &share) in samples.iter().zip(shares.unwrap_or(&[0.0; SAMPLES])) {
            let entry = simd.sub_f64s(sample, origin);
            offsets = simd.mul_add_e_f64s(simd.splat_f64s(share), entry, offsets);
            spreads = simd.add_f64s(spreads, simd.abs_f64s(entry));
        }
        for (sample, &root) in samples.iter_mut().zip(roots) {
            let entry = simd.sub_f64s(simd.sub_f64s(*sample, origin), offsets);
            *sample = simd.mul_f64s(entry, simd.splat_f64s(root));
        }
        Place { origin, offsets, spreads }
    }

    /// Adds the outer products of the first `count` samples to the sums, and fetches `next` meanwhile.
    #[inline(always)]
    pub fn add_products<T: Real>(&mut self, count: usize, next: MatRef<T>) {
        // A tile's sums must fit in registers, beside their operands.
        match S::REGISTER_COUNT {
            ..=16 => self.add_tiles::<T, { COLUMNS / 2 }>(count, next),
            _ => self.add_tiles::<T, COLUMNS>(count, next),
        }
    }

    #[inline(always)]
    fn add_tiles<T: Real, const WIDTH: usize>(&mut self, count: usize, next: MatRef<T>) {
        let panels = self.panels.len();
        let next = if next.row_stride() == 1 { next } else { next.transpose() };
        let tiles = panels * panels * Self::LANES / (2 * PANELS * WIDTH);
        let share = next.ncols().div_ceil(tiles.max(1));
        let mut wanted = next.col_iter().filter_map(|line| line.try_as_col_major());
        for left in (0..panels * Self::LANES).step_by(WIDTH) {
            for top in (left / Self::LANES..panels).step_by(PANELS) {
                wanted.by_ref().take(share).for_each(|line| prefetch(line.as_slice()));
                match panels - top {
                    1 => self.add_tile::<1, WIDTH>(top, left, count),
                    2 => self.add_tile::<2, WIDTH>(top, left, count),
                    _ => self.add_tile::<PANELS, WIDTH>(top, left, count),
                }
            }
        }
    }

    /// The products of `TALL` panels from `top` on with `WIDTH` columns from `left` on.
    #[inline(always)]
    fn add_tile<const TALL: usize, const WIDTH: usize>(
        &mut self,
        top: usize,
        left: usize,
        count: usize,
    ) {
        let (simd, panels) = (self.simd, &self.panels[top..][..TALL]);
        let columns = &self.panels[left / Self::LANES..][..WIDTH / Self::LANES];
        let mut tile = [[simd.splat_f64s(0.0); TALL]; WIDTH];
        for sample in 0..count.min(HEIGHT) {
            for (j, sums) in tile.iter_mut().enumerate() {
                let column: &[f64] = cast_slice(&columns[j / Self::LANES]);
                let entry = simd.splat_f64s(column[sample * Self::LANES + j % Self::LANES]);
                for (sum, panel) in sums.iter_mut().zip(panels) {
                    *sum = simd.mul_add_e_f64s(panel[sample], entry, *sum);
                }
            }
        }
        for (j, parts) in (left..).zip(tile) {
            let sums = &mut self.sums[j * self.panels.len() + top..][..TALL];
            for (sum, part) in sums.iter_mut().zip(parts) {
                *sum = simd.add_f64s(*sum, part);
            }
        }
    }

    /// The sums of column `j`'s products, which are right from entry `j` on.
    #[inline(always)]
    pub fn sums(&self, j: usize) -> &[f64] {
        cast_slice(&self.sums[j * self.panels.len()..][..self.panels.len()])
    }
}
