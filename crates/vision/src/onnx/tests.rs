//! A tiny network, written as old exporters write them, through the whole loader.

use prost::Message;

use super::messages::*;
use crate::{Embedder, Network, Photo, Threads};

fn node(operator: &str, inputs: &[&str], output: &str, settings: &[(&str, &[i64])]) -> Node {
    let attribute = |&(name, values): &(&str, &[i64])| {
        let (int, ints) = if let &[int] = values { (int, vec![]) } else { (0, values.to_vec()) };
        Attribute { name: name.into(), int, ints }.encode_to_vec().into()
    };
    Node {
        operator: operator.into(),
        inputs: inputs.iter().map(|&name| name.into()).collect(),
        outputs: vec![output.into()],
        attributes: settings.iter().map(attribute).collect(),
        domain: String::new(),
    }
}

fn embedder(nodes: Vec<Node>) -> crate::Result<Embedder> {
    let weight = |name: &str, shape: &[i64], floats: Vec<f32>| {
        let weight = Weight { name: name.into(), shape: shape.into(), floats, ..Weight::default() };
        Weight { kind: super::weights::FLOAT, ..weight }.encode_to_vec().into()
    };
    let value = |name: &str| Value { name: name.into(), kind: None };
    let shape = Some(Shape { sides: [0, 3, 2, 2].map(|len| Side { len }).into() });
    let input = Value { kind: Some(Kind { tensor: Some(Tensor { shape }) }), ..value("in") };
    let graph = Graph {
        nodes,
        weights: vec![
            weight("box", &[3, 1, 3, 3], vec![1.0; 27]),
            weight("one", &[3], vec![1.0; 3]),
        ],
        inputs: vec![value("one"), input],
        outputs: vec![value("out")],
    };
    let file = Model { version: Some(6), graph: Some(graph) }.encode_to_vec();
    Embedder::new(Network::from_bytes(file, "tiny.onnx", &Threads::new(1))?)
}

/// Checks the direction of the three channels' outputs on a photo of one colour.
fn assert_embeds(nodes: Vec<Node>, expected: [f32; 3]) {
    let photo = Photo::from_rgb(&[255, 0, 51], 1, 1).unwrap();
    let vector = embedder(nodes).unwrap().embed(&photo).unwrap();
    let norm = 2.0 * expected.iter().map(|x| x * x).sum::<f32>().sqrt();
    assert_eq!(vector.len(), 12);
    assert!((0..12).all(|i| (vector[i] - expected[i / 4] / norm).abs() < 1e-4), "{vector:?}");
}

#[test]
fn old_spellings_load_and_a_network_that_scales_gets_raw_levels() {
    let inputs = ["in", "one", "one", "one", "one"];
    let nodes = vec![
        node("BatchNormalization", &inputs, "scaled", &[("spatial", &[0])]),
        node("Dropout", &["scaled"], "out", &[("ratio", &[0])]),
    ];
    assert_embeds(nodes, [255.0, 0.0, 51.0]);
}

#[test]
fn depthwise_layers_work_at_either_end_and_beside_a_shortcut() {
    let blur = |from, to| {
        node(
            "Conv",
            &[from, "box"],
            to,
            &[("group", &[3]), ("pads", &[1; 4]), ("kernel_shape", &[3; 2])],
        )
    };
    let shortcut = node("Add", &["a", "b"], "sum", &[]);
    let nodes = vec![blur("in", "a"), blur("a", "b"), shortcut, blur("sum", "out")];
    assert_embeds(nodes, [1.0, -1.0, -0.6]);
}

#[test]
fn a_broken_graph_is_an_error() {
    let broken = [
        vec![],
        vec![node("NoSuchOperator", &["in"], "out", &[])],
        vec![node("Add", &["in", "missing"], "out", &[])],
        vec![node("Sub", &["in", "in"], "out", &[])],
    ];
    for nodes in broken {
        assert!(matches!(embedder(nodes), Err(crate::Error::Network { .. })));
    }
}
