//! Reads an ONNX file, and tidies what exporters and quantisers leave in it.

pub mod messages;
#[cfg(test)]
mod tests;
pub mod weights;

use std::collections::HashSet;

use prost::{DecodeError, Message, bytes::Bytes};

use self::messages::{Attribute, Graph, Model, Node, Weight};
use self::weights::Weights;

/// Operators that pass an image on with the same levels.
const PASSING: [&str; 3] = ["Identity", "Cast", "Transpose"];
const SCALING: [&str; 5] = ["Add", "Sub", "Mul", "Div", "BatchNormalization"];

/// The content of an ONNX file.
pub(crate) struct Onnx {
    version: Option<i64>,
    pub graph: Graph,
    pub weights: Weights,
}

impl Onnx {
    pub fn read(file: Bytes) -> Result<Self, DecodeError> {
        let model = Model::decode(file)?;
        let mut graph = model.graph.unwrap_or_default();
        let weights = weights::fold(&mut graph)?;
        graph.nodes.iter_mut().for_each(drop_training_settings);
        // Quantisers leave the weights that they replace listed as inputs.
        let used: HashSet<_> = graph.nodes.iter().flat_map(|node| &node.inputs).collect();
        graph.inputs.retain(|input| used.contains(&input.name));
        Ok(Self { version: model.version, graph, weights })
    }

    /// The declared shape of the input, with 0 for a free dimension.
    pub fn input_shape(&self) -> Vec<usize> {
        let shape = self.graph.inputs.first().and_then(|input| input.kind.clone()?.tensor?.shape);
        shape
            .unwrap_or_default()
            .sides
            .iter()
            .map(|side| side.len.try_into().unwrap_or(0))
            .collect()
    }

    /// Whether the network shifts or scales its input before anything else.
    pub fn scales_input(&self) -> bool {
        let mut copies: HashSet<_> = self.graph.inputs.iter().map(|input| &input.name).collect();
        self.graph.nodes.iter().any(|node| {
            let takes_input = node.inputs.iter().any(|name| copies.contains(name));
            if takes_input && PASSING.contains(&&*node.operator) {
                copies.extend(&node.outputs);
            }
            takes_input && SCALING.contains(&&*node.operator)
        })
    }

    /// A file that rten accepts. Node names are dropped, because rten confuses them with values of
    /// the same name. So are declared shapes, which would tie a network to one input size.
    pub fn into_plain_file(self) -> Vec<u8> {
        let Self { version, mut graph, weights } = self;
        let mut lacking: HashSet<_> = graph.nodes.iter().flat_map(|node| &node.inputs).collect();
        graph.nodes.iter().flat_map(|node| &node.outputs).for_each(|name| _ = lacking.remove(name));
        graph.weights.retain(|w| Weight::decode(w.clone()).is_ok_and(|w| lacking.remove(&w.name)));
        let folded = lacking.iter().filter_map(|&name| Some(weights.get(name)?.to_weight(name)));
        graph.weights.extend(folded.map(|weight| weight.encode_to_vec().into()));
        for value in graph.inputs.iter_mut().chain(&mut graph.outputs) {
            value.kind = None;
        }
        Model { version, graph: Some(graph) }.encode_to_vec()
    }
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
