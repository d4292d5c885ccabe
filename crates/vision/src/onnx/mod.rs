//! Reads an ONNX file, and tidies what exporters and quantisers leave in it.

pub mod messages;
#[cfg(all(test, feature = "any-network"))]
mod tests;
pub mod weights;

use std::collections::HashSet;

use prost::{DecodeError, Message, bytes::Bytes};

use self::messages::{Attribute, Graph, Model, Node, STANDARD};
use self::weights::{Lists, Weights};

/// Operators that pass an image on with the same levels.
const PASSING: [&str; 3] = ["Identity", "Cast", "Transpose"];
const SCALING: [&str; 5] = ["Add", "Sub", "Mul", "Div", "BatchNormalization"];

/// The content of an ONNX file.
pub(crate) struct Onnx {
    pub graph: Graph,
    pub weights: Weights,
    pub lists: Lists,
    /// The edition of ONNX's own operators that it is written in.
    #[cfg_attr(not(feature = "any-network"), expect(dead_code, reason = "only rten misreads one"))]
    pub opset: i64,
}

impl Onnx {
    pub fn read(file: Bytes) -> Result<Self, DecodeError> {
        let model = Model::decode(file)?;
        let mut graph = model.graph.unwrap_or_default();
        let standard = model.opsets.iter().find(|opset| STANDARD.contains(&&*opset.domain));
        let opset = standard.map_or(1, |opset| opset.version);
        let (weights, lists) = weights::fold(&mut graph)?;
        graph.nodes.iter_mut().for_each(drop_training_settings);
        // Quantisers leave the weights that they replace listed as inputs.
        let used: HashSet<_> = graph.nodes.iter().flat_map(|node| &node.inputs).collect();
        graph.inputs.retain(|input| used.contains(&input.name));
        Ok(Self { graph, weights, lists, opset })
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
