//! A graph's weights, with the nodes that only prepare them worked out once.

use std::collections::HashMap;

use prost::{DecodeError, Message};

use super::messages::{Graph, Node, Weight};

/// ONNX's numbers for the types of tensors.
pub const FLOAT: i32 = 1;
const UINT8: i32 = 2;
const INT8: i32 = 3;

pub type Weights = HashMap<String, Weight>;

/// Replaces each node that dequantises or reshapes a weight by its result. rten knows no block-wise
/// quantisation.
pub fn fold(graph: &mut Graph) -> Result<Weights, DecodeError> {
    let named = |bytes: &_| Weight::decode(Clone::clone(bytes)).map(|w| (w.name.clone(), w));
    let mut weights = graph.weights.iter().map(named).collect::<Result<Weights, _>>()?;
    let mut made = Vec::new();
    graph.nodes.retain(|node| {
        let result = match &*node.operator {
            "DequantizeLinear" => dequantise(node, &weights),
            "Reshape" => reshape(node, &weights),
            _ => None,
        };
        let (Some(weight), [name]) = (result, &*node.outputs) else {
            return true;
        };
        weights.insert(name.clone(), Weight { name: name.clone(), ..weight });
        made.push(name.clone());
        false
    });
    made.retain(|name| graph.nodes.iter().any(|node| node.inputs.contains(name)));
    graph.weights.extend(made.iter().map(|name| weights[name].encode_to_vec().into()));
    Ok(weights)
}

fn dequantise(node: &Node, weights: &Weights) -> Option<Weight> {
    let [levels, scales, zeros] = [0, 1, 2].map(|i| weights.get(node.inputs.get(i)?));
    let (levels, scales, zeros) = (levels?, scales?.floats(), zeros?);
    let block = usize::try_from(node.attribute("block_size")?.int).ok()?;
    let last_axis = [-1, levels.shape.len() as i64 - 1];
    let row = usize::try_from(*levels.shape.last()?).ok()?;
    let whole = block > 0 && row > 0 && levels.raw.len().is_multiple_of(row);
    if !(whole
        && last_axis.contains(&node.attribute("axis").map_or(1, |axis| axis.int))
        && [INT8, UINT8].contains(&levels.kind)
        && [scales.len(), zeros.raw.len()] == [levels.raw.len() / row * row.div_ceil(block); 2])
    {
        return None;
    }
    // Flipping the sign bit of both a level and its zero keeps their difference.
    let level = |byte: u8| f32::from(if levels.kind == INT8 { byte ^ 0x80 } else { byte });
    let blocks = levels.raw.chunks(row).flat_map(|row| row.chunks(block));
    let mut raw = Vec::with_capacity(levels.raw.len());
    for ((block, scale), &zero) in blocks.zip(scales).zip(&zeros.raw) {
        raw.extend(block.iter().map(|&byte| ((level(byte) - level(zero)) * scale).to_le_bytes()));
    }
    let raw = raw.into_flattened().into();
    Some(Weight { shape: levels.shape.clone(), kind: FLOAT, raw, ..Weight::default() })
}

fn reshape(node: &Node, weights: &Weights) -> Option<Weight> {
    let [weight, shape] = [0, 1].map(|i| weights.get(node.inputs.get(i)?));
    let sides = shape?.raw.as_chunks().0.iter().map(|&bytes| i64::from_le_bytes(bytes));
    let shape: Vec<_> = sides.collect();
    let plain = !shape.is_empty() && shape.iter().all(|&side| side > 0);
    weight.filter(|weight| plain && weight.kind == FLOAT).map(|w| Weight { shape, ..w.clone() })
}
