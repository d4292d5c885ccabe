//! Runs plain convolutional networks, such as YuNet, SFace and ArcFace, several times faster than
//! rten's interpreter does.
//!
//! The channels of a pixel lie side by side, so that every layer works on whole vectors however
//! small its image is. Batch normalisation and the activation are applied as a layer stores its
//! results. Layers that the file holds in 8 bits run on rten's integer kernels.

mod compile;
mod convolution;
mod dense;
mod depthwise;
mod finish;
mod image;
mod integer;

use self::convolution::Convolution;
use self::dense::Dense;
use self::depthwise::Depthwise;
use self::finish::Finish;
use self::image::{Image, Spares};
use self::integer::Pointwise;
use crate::simd::vectorised;

/// A network as a list of steps. Value 0 is the input, and value `i + 1` the result of step `i`.
pub(crate) struct Plan {
    steps: Vec<Step>,
    outputs: Vec<usize>,
    /// For each value, the last step that reads it.
    last_uses: Vec<usize>,
    spares: Spares,
}

struct Step {
    /// Of the node that it comes from.
    label: String,
    input: usize,
    layer: Layer,
    finish: Finish,
}

enum Layer {
    Convolution(Convolution),
    Depthwise(Depthwise),
    Pointwise(Pointwise),
    Dense(Dense),
    /// The largest of each 2×2 pixels.
    Halve,
    /// Each pixel becomes 2×2.
    Double,
    /// Adds this other value.
    Add(usize),
    Copy,
    /// Lists the values plane by plane, or else pixel by pixel.
    Flatten {
        planar: bool,
    },
    Sigmoid,
}

impl Plan {
    /// The network's outputs, flattened, for three planes of `width × height`. The error is the
    /// label of a layer that does not fit that size.
    pub fn run(
        &self,
        planes: &[f32],
        (width, height): (usize, usize),
    ) -> Result<Vec<Vec<f32>>, &str> {
        let mut input = self.spares.image(width, height, 3, 3);
        let [red, green, blue] = [0, 1, 2].map(|i| &planes[i * width * height..]);
        let pixels = input.values_mut().as_chunks_mut().0.iter_mut();
        pixels.zip(red).zip(green).zip(blue).for_each(|(((to, &r), &g), &b)| *to = [r, g, b]);

        let mut values = vec![Some(input)];
        for (i, step) in self.steps.iter().enumerate() {
            values.push(Some(self.apply(step, &values).ok_or(&*step.label)?));
            for used in step.reads().filter(|&value| self.last_uses[value] == i) {
                self.spares.keep(values[used].take());
            }
        }
        let outputs = self.outputs.iter().flat_map(|&i| &values[i]);
        let outputs = outputs.map(|output| output.values().to_vec()).collect();
        values.into_iter().for_each(|value| self.spares.keep(value));
        Ok(outputs)
    }

    fn apply(&self, step: &Step, values: &[Option<Image>]) -> Option<Image> {
        let (input, finish, spares) = (values[step.input].as_ref()?, &step.finish, &self.spares);
        let mut output = match &step.layer {
            Layer::Convolution(layer) => return layer.apply(input, finish, spares),
            Layer::Depthwise(layer) => return layer.apply(input, finish, spares),
            Layer::Pointwise(layer) => return layer.apply(input, finish, spares),
            Layer::Dense(layer) => layer.apply(input, spares)?,
            Layer::Halve => input.halved(spares)?,
            Layer::Double => input.doubled(spares),
            Layer::Add(other) => input.plus(values[*other].as_ref()?, spares)?,
            Layer::Copy => input.mapped(spares, |value| value),
            Layer::Flatten { planar } => input.flattened(*planar, spares),
            Layer::Sigmoid => input.mapped(spares, |value| (1.0 + (-value).exp()).recip()),
        };
        vectorised(
            #[inline(always)]
            || finish.apply(output.values_mut()),
        );
        Some(output)
    }
}

impl Step {
    fn reads(&self) -> impl Iterator<Item = usize> {
        let other = if let Layer::Add(other) = self.layer { Some(other) } else { None };
        other.into_iter().chain([self.input])
    }
}

/// How a kernel moves over an image: the same along both axes.
#[derive(Clone, Copy)]
struct Window {
    side: usize,
    stride: usize,
    pad: usize,
}

impl Window {
    /// The width and height of the result.
    fn places(self, image: &Image) -> Option<(usize, usize)> {
        let count =
            |len: usize| Some((len + 2 * self.pad).checked_sub(self.side)? / self.stride + 1);
        count(image.width).zip(count(image.height))
    }
}

/// Calls `work` with the index and the values of each band of `len` values, on all threads if
/// `products`, the multiplications for each value, make that worth the handing over.
fn for_each_band(
    values: &mut [f32],
    len: usize,
    products: usize,
    work: impl Fn(usize, &mut [f32]) + Sync,
) {
    use rayon::prelude::*;
    /// About ten microseconds of work.
    const TASK: usize = 1 << 20;
    if rayon::current_num_threads() == 1 {
        return values.chunks_mut(len).enumerate().for_each(|(i, band)| work(i, band));
    }
    let bands = values.par_chunks_mut(len).with_min_len(TASK.div_ceil(len * products));
    bands.enumerate().for_each(|(i, band)| work(i, band));
}
