//! Rewrites an ONNX file into a form that rten accepts and runs quickly.
//!
//! Node names are dropped, because rten confuses them with values of the same name. So are declared
//! shapes, which would tie a convolutional network to one input size.

mod messages;
#[cfg(test)]
mod tests;
mod weights;

use std::collections::HashMap;

use prost::{DecodeError, Message, bytes::Bytes};

use self::messages::{Attribute, Graph, Model, Node, Value, Weight};
use crate::depthwise::Depthwise;

/// A network ready for rten, and what the file says about it.
pub(crate) struct Prepared {
    pub bytes: Vec<u8>,
    /// The declared shape of the input, with 0 for a free dimension.
    pub input_shape: Vec<usize>,
    /// Whether the network shifts or scales its input before anything else.
    pub scales_input: bool,
    /// The layers that were cut out, in order. Each adds an output to the graph, which feeds it,
    /// and an input, which takes its result. These follow the graph's own.
    pub layers: Vec<Depthwise>,
    /// For each input, the last layer whose feed depends on it; or the number of layers if one of
    /// the graph's own outputs does.
    pub last_uses: Vec<usize>,
}

pub(crate) fn prepare(file: Vec<u8>) -> Result<Prepared, DecodeError> {
    let mut model = Model::decode(Bytes::from(file))?;
    let graph = model.graph.get_or_insert_default();
    let weights = weights::fold(graph)?;
    // Old exporters list every weight as an input too, and quantisers leave those that they replace.
    let is_used = |name: &String| graph.nodes.iter().any(|node| node.inputs.contains(name));
    let is_fed = |input: &&Value| !weights.contains_key(&input.name) && is_used(&input.name);
    graph.inputs = graph.inputs.iter().filter(is_fed).cloned().collect();

    let input = graph.inputs.first().cloned().unwrap_or_default();
    let shape = input.kind.and_then(|kind| kind.tensor?.shape).unwrap_or_default();
    let scales_input = graph.nodes.iter().any(|node| {
        node.inputs.contains(&input.name)
            && ["Add", "Sub", "Mul", "Div", "BatchNormalization"].contains(&node.operator.as_str())
    });
    for value in graph.inputs.iter_mut().chain(&mut graph.outputs) {
        value.kind = None;
    }

    let mut layers = Vec::new();
    graph.nodes.iter_mut().for_each(drop_training_settings);
    graph.nodes.retain(|node| {
        let Some(layer) = depthwise(node, &weights) else {
            return true;
        };
        // rten lets a value be an input or an output of the graph, but only once.
        let mut ends = graph.inputs.iter().chain(&graph.outputs);
        if ends.any(|end| end.name == node.inputs[0] || end.name == node.outputs[0]) {
            return true;
        }
        layers.push(layer);
        graph.outputs.push(Value { name: node.inputs[0].clone(), kind: None });
        graph.inputs.push(Value { name: node.outputs[0].clone(), kind: None });
        false
    });
    Ok(Prepared {
        last_uses: last_uses(graph, layers.len()),
        bytes: model.encode_to_vec(),
        input_shape: shape.sides.iter().map(|side| side.len.try_into().unwrap_or(0)).collect(),
        scales_input,
        layers,
    })
}

fn last_uses(graph: &Graph, layers: usize) -> Vec<usize> {
    let (own, feeds) = graph.outputs.split_at(graph.outputs.len() - layers);
    let mut last: HashMap<_, _> = feeds.iter().map(|feed| &feed.name).zip(0..).collect();
    last.extend(own.iter().map(|output| (&output.name, layers)));
    for node in graph.nodes.iter().rev() {
        let used = node.outputs.iter().filter_map(|name| last.get(name).copied()).max();
        for name in &node.inputs {
            let last = last.entry(name).or_default();
            *last = used.unwrap_or(0).max(*last);
        }
    }
    graph.inputs.iter().map(|input| last.get(&input.name).copied().unwrap_or(layers)).collect()
}

/// They change no output, and rten refuses the way that older files spell them.
fn drop_training_settings(node: &mut Node) {
    if node.operator == "Dropout" {
        node.operator = "Identity".into();
        node.inputs.truncate(1);
        node.outputs.truncate(1);
        node.attributes.clear();
    } else if node.operator == "BatchNormalization" {
        let is_spatial = |bytes| Attribute::decode(bytes).is_ok_and(|a| a.name == "spatial");
        node.attributes.retain(|bytes| !is_spatial(bytes.clone()));
    }
}

/// The layer that does the same as `node`, if there is one.
fn depthwise(node: &Node, weights: &HashMap<String, Weight>) -> Option<Depthwise> {
    let kernels = weights.get(node.inputs.get(1)?)?;
    let ("Conv", [_], &[channels, 1, 3, 3]) = (&*node.operator, &*node.outputs, &*kernels.shape)
    else {
        return None;
    };
    let (mut groups, mut stride, mut padded) = (1, 1, false);
    for bytes in &node.attributes {
        let attribute = Attribute::decode(bytes.clone()).ok()?;
        match (&*attribute.name, &*attribute.ints) {
            ("group", _) => groups = attribute.int,
            ("strides", &[down @ 1..=3, across]) if down == across => stride = down as usize,
            ("pads", [1, 1, 1, 1]) => padded = true,
            ("dilations", [1, 1]) | ("kernel_shape", _) => {}
            _ => return None,
        }
    }
    let kernels = kernels.floats().as_chunks().0.to_vec();
    let biases = match node.inputs.get(2) {
        Some(name) => weights.get(name)?.floats(),
        None => vec![0.0; kernels.len()],
    };
    // Weights of another type than f32 fail this count.
    let complete = [kernels.len(), biases.len()].map(|len| len as i64) == [channels; 2];
    (complete && padded && groups == channels).then_some(Depthwise { kernels, biases, stride })
}
