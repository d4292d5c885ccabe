//! A graph's weights, with the nodes that only prepare them worked out once.

use std::collections::HashMap;

use prost::{DecodeError, Message, bytes::Bytes};

use super::messages::{Graph, Node, Weight};

/// ONNX's numbers for the types of tensors.
pub const FLOAT: i32 = 1;
pub const INT8: i32 = 3;
pub const INT64: i32 = 7;

/// The weights that hold real numbers, by name.
pub type Weights = HashMap<String, Numbers>;

/// The lists of integers, such as the targets of `Reshape`, by name.
pub type Lists = HashMap<String, Vec<i64>>;

/// A tensor of real numbers. It shares the memory of the file.
#[derive(Clone)]
pub struct Numbers {
    pub shape: Vec<usize>,
    pub values: Values,
}

#[derive(Clone)]
pub enum Values {
    /// Little-endian, and not aligned.
    Floats(Bytes),
    Quantised(Blocks),
}

/// Rows of signed bytes. Each block of a row stands for `(level − zero) × scale`.
#[derive(Clone)]
pub struct Blocks {
    pub levels: Bytes,
    pub scales: Vec<f32>,
    pub zeros: Bytes,
    pub row: usize,
    pub block: usize,
}

impl Numbers {
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn floats(&self) -> Vec<f32> {
        match &self.values {
            Values::Floats(raw) => {
                raw.as_chunks().0.iter().map(|&b| f32::from_le_bytes(b)).collect()
            }
            Values::Quantised(blocks) => {
                let mut floats = vec![0.0; blocks.levels.len()];
                floats
                    .chunks_mut(blocks.row)
                    .enumerate()
                    .for_each(|(i, row)| blocks.expand(i, row));
                floats
            }
        }
    }

    /// The message for a file, in floats.
    pub fn to_weight(&self, name: &str) -> Weight {
        let raw: Vec<_> = self.floats().iter().map(|value| value.to_le_bytes()).collect();
        let shape = self.shape.iter().map(|&side| side as i64).collect();
        let raw = raw.into_flattened().into();
        Weight { name: name.into(), shape, kind: FLOAT, raw, ..Weight::default() }
    }
}

impl Blocks {
    /// Writes the numbers that a row stands for.
    #[inline(always)]
    pub fn expand(&self, row: usize, out: &mut [f32]) {
        let first = row * self.row.div_ceil(self.block);
        let blocks = self.levels[row * self.row..][..self.row].chunks(self.block);
        let settings = self.scales[first..].iter().zip(&self.zeros[first..]);
        for ((out, levels), (scale, &zero)) in out.chunks_mut(self.block).zip(blocks).zip(settings)
        {
            for (out, &level) in out.iter_mut().zip(levels) {
                *out = (f32::from(level as i8) - f32::from(zero as i8)) * scale;
            }
        }
    }
}

/// Reads the weights, and takes each node that dequantises or reshapes one out of the graph.
pub fn fold(graph: &mut Graph) -> Result<(Weights, Lists), DecodeError> {
    let named = |bytes: &Bytes| Weight::decode(bytes.clone()).map(|w| (w.name.clone(), w));
    let mut stored = graph.weights.iter().map(named).collect::<Result<HashMap<_, _>, _>>()?;
    graph.inputs.retain(|input| !stored.contains_key(&input.name));
    let constants = graph.nodes.iter().filter(|node| node.operator == "Constant");
    stored.extend(constants.filter_map(|node| {
        Some((node.outputs.first()?.clone(), node.attribute("value")?.tensor?))
    }));
    let mut weights: Weights =
        stored.iter().filter_map(|(name, weight)| Some((name.clone(), floats(weight)?))).collect();
    let lists: Lists =
        stored.iter().filter_map(|(name, weight)| Some((name.clone(), list(weight)?))).collect();
    graph.nodes.retain(|node| {
        let input = |i: usize| stored.get(node.inputs.get(i)?);
        let source = node.inputs.first().and_then(|name| weights.get(name));
        let target = node.inputs.get(1).and_then(|name| lists.get(name));
        let result = match &*node.operator {
            "DequantizeLinear" => dequantise(node, [0, 1, 2].map(input)),
            "Reshape" => source.zip(target).and_then(|(source, sides)| reshape(source, sides)),
            "Identity" => source.cloned(),
            _ => None,
        };
        let (Some(numbers), [name]) = (result, &*node.outputs) else {
            return true;
        };
        weights.insert(name.clone(), numbers);
        false
    });
    Ok((weights, lists))
}

/// The sides, if they hold exactly `len` values.
fn shape_of(sides: &[i64], len: usize) -> Option<Vec<usize>> {
    let shape: Vec<usize> =
        sides.iter().map(|&side| side.try_into().ok()).collect::<Option<_>>()?;
    let held = shape.iter().try_fold(1usize, |product, &side| product.checked_mul(side))?;
    (held == len && len > 0).then_some(shape)
}

fn floats(weight: &Weight) -> Option<Numbers> {
    let raw = match weight.floats.is_empty() {
        true => weight.raw.clone(),
        false => weight.floats.iter().flat_map(|value| value.to_le_bytes()).collect(),
    };
    let shape = shape_of(&weight.shape, raw.len() / 4).filter(|_| weight.kind == FLOAT)?;
    Some(Numbers { shape, values: Values::Floats(raw) })
}

fn list(weight: &Weight) -> Option<Vec<i64>> {
    let raw = weight.raw.as_chunks().0.iter().map(|&bytes| i64::from_le_bytes(bytes));
    let is_list = weight.kind == INT64 && weight.shape.len() == 1;
    is_list.then(|| raw.chain(weight.ints.iter().copied()).collect())
}

/// Block-wise quantisation along the last axis, which rten does not know.
fn dequantise(node: &Node, [levels, scales, zeros]: [Option<&Weight>; 3]) -> Option<Numbers> {
    let (levels, scales, zeros) = (levels?, floats(scales?)?.floats(), zeros?.raw.clone());
    let shape = shape_of(&levels.shape, levels.raw.len()).filter(|_| levels.kind == INT8)?;
    let (row, block) = (*shape.last()?, usize::try_from(node.attribute("block_size")?.int).ok()?);
    let axis = node.attribute("axis").map_or(1, |axis| axis.int);
    let fits = block > 0
        && [-1, shape.len() as i64 - 1].contains(&axis)
        && [scales.len(), zeros.len()] == [levels.raw.len() / row * row.div_ceil(block); 2];
    let blocks = Blocks { levels: levels.raw.clone(), scales, zeros, row, block };
    fits.then_some(Numbers { shape, values: Values::Quantised(blocks) })
}

fn reshape(source: &Numbers, sides: &[i64]) -> Option<Numbers> {
    let shape = shape_of(sides, source.len())?;
    Some(Numbers { shape, values: source.values.clone() })
}
