//! What follows a layer channel by channel: its bias, batch normalisation and activation.

use pulp::Simd;

/// `scale × x + shift`, times `slope` where that is negative.
pub struct Finish {
    scales: Vec<f32>,
    shifts: Vec<f32>,
    slopes: Vec<f32>,
    /// Whether it changes anything.
    is_used: bool,
    is_linear: bool,
}

impl Finish {
    /// Changes nothing in pixels of `pitch` values.
    pub fn new(pitch: usize) -> Self {
        let [scales, shifts, slopes] = [1.0, 0.0, 1.0].map(|value| vec![value; pitch]);
        Self { scales, shifts, slopes, is_used: false, is_linear: true }
    }

    /// Whether more can be appended.
    pub fn is_linear(&self) -> bool {
        self.is_linear
    }

    pub fn then_scale(&mut self, factors: &[f32]) {
        for ((scale, shift), factor) in self.scales.iter_mut().zip(&mut self.shifts).zip(factors) {
            (*scale, *shift) = (*scale * factor, *shift * factor);
        }
        self.is_used = true;
    }

    pub fn then_shift(&mut self, terms: &[f32]) {
        self.shifts.iter_mut().zip(terms).for_each(|(shift, term)| *shift += term);
        self.is_used = true;
    }

    pub fn then_bend(&mut self, slopes: &[f32]) {
        self.slopes[..slopes.len()].copy_from_slice(slopes);
        (self.is_used, self.is_linear) = (true, false);
    }

    /// Finishes whole pixels in place.
    #[inline(always)]
    pub fn apply(&self, pixels: &mut [f32]) {
        if !self.is_used {
            return;
        }
        for pixel in pixels.chunks_exact_mut(self.scales.len()) {
            let settings = self.scales.iter().zip(&self.shifts).zip(&self.slopes);
            for (value, ((scale, shift), slope)) in pixel.iter_mut().zip(settings) {
                let linear = *value * scale + shift;
                *value = if linear < 0.0 { linear * slope } else { linear };
            }
        }
    }

    /// What finishes the vector that is at `index` in its pixel.
    #[inline(always)]
    pub fn of_vector<S: Simd>(&self, simd: S, index: usize) -> impl Fn(S::f32s) -> S::f32s + Copy {
        let scale = vectors::<S>(&self.scales)[index];
        let shift = vectors::<S>(&self.shifts)[index];
        let slope = vectors::<S>(&self.slopes)[index];
        #[inline(always)]
        move |sum| {
            let linear = simd.mul_add_e_f32s(sum, scale, shift);
            let is_negative = simd.less_than_f32s(linear, simd.splat_f32s(0.0));
            simd.select_f32s(is_negative, simd.mul_f32s(linear, slope), linear)
        }
    }
}

#[inline(always)]
pub fn vectors<S: Simd>(values: &[f32]) -> &[S::f32s] {
    S::as_simd_f32s(values).0
}
