//! One run of the YuNet network (Wu, Peng and Yu 2023).

use std::array;

use crate::{Channels, Face, Network, Photo, Result, tone::Tone};

/// The pixels for each cell of YuNet's three output grids.
const STRIDES: [usize; 3] = [8, 16, 32];
/// The outputs for each grid, with their values for each cell.
const OUTPUTS: [(&str, usize); 4] = [("cls", 1), ("obj", 1), ("bbox", 4), ("kps", 10)];
/// The least score that is reported. A face that is tilted by 45° has little more.
const HINT: f32 = 0.2;

/// How a photo is shown to the network.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct View {
    /// The length that the longer side is resized to.
    pub side: usize,
    /// The black border around it.
    pub margin: usize,
    /// Clockwise right angles.
    pub turns: i32,
    pub tone: Option<Tone>,
}

#[derive(Debug)]
pub(crate) struct YuNet {
    pub network: Network,
    /// Where each of `OUTPUTS` is among the network's, grid by grid.
    outputs: Vec<usize>,
}

impl YuNet {
    pub fn new(network: Network) -> Result<Self> {
        let names = STRIDES.map(|stride| OUTPUTS.map(|(name, _)| format!("{name}_{stride}")));
        let place = |name| network.outputs.iter().position(|output| output == name);
        let outputs: Option<_> = names.as_flattened().iter().map(place).collect();
        let outputs = outputs.ok_or_else(|| network.error("not the YuNet face detector"))?;
        Ok(Self { network, outputs })
    }

    /// What each cell sees in this view, in the photo's own pixels. Several see each face.
    pub fn cells(&self, photo: &Photo<'_>, view: View) -> Result<Vec<Face>> {
        let turned = photo.rotated(view.turns);
        let (width, height) = turned.size();
        let scale = view.side as f64 / width.max(height) as f64;
        let size = [width, height].map(|len| ((len as f64 * scale).round() as usize).max(1));
        let canvas =
            size.map(|len| len.saturating_add(2 * view.margin).div_ceil(32).saturating_mul(32));
        let mut input = turned.to_input(size.into(), view.margin, canvas.into(), view.tone)?;
        Channels::Bgr.arrange(&mut input);

        let mut all = self.network.run(input, canvas.into())?;
        let outputs: Vec<_> = self.outputs.iter().map(|&i| std::mem::take(&mut all[i])).collect();
        let mut sightings = Vec::new();
        for (grid, stride) in outputs.as_chunks::<4>().0.iter().zip(STRIDES) {
            let [columns, rows] = canvas.map(|len| len / stride);
            if grid.iter().zip(OUTPUTS).any(|(values, (_, n))| values.len() != n * columns * rows) {
                return Err(self.network.error("not the YuNet face detector"));
            }
            sightings.extend(decode(grid, columns, stride as f32));
        }
        let in_photo = |face: Face| {
            face.moved([1.0; 2], |point| point.map(|at| at - view.margin as f32))
                .rescaled(size.into(), (width, height))
                .rotated(-view.turns, (width, height))
        };
        Ok(sightings.into_iter().map(in_photo).collect())
    }
}

/// The faces that the cells of one output grid report.
fn decode(grid: &[Vec<f32>; 4], columns: usize, stride: f32) -> impl Iterator<Item = Face> {
    let [classes, objects, boxes, landmarks] = grid;
    let scores = classes.iter().zip(objects).map(|(class, object)| (class * object).sqrt());
    scores.enumerate().filter(|&(_, score)| score >= HINT).map(move |(cell, score)| {
        let (column, row) = ((cell % columns) as f32, (cell / columns) as f32);
        let point = |offset: &[f32]| [(column + offset[0]) * stride, (row + offset[1]) * stride];
        Face {
            centre: point(&boxes[4 * cell..]),
            size: [2, 3].map(|i| boxes[4 * cell + i].exp() * stride),
            landmarks: array::from_fn(|i| point(&landmarks[10 * cell + 2 * i..])),
            score,
        }
    })
}
