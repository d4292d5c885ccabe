//! Small networks, written as exporters write them, through the whole loader.

use std::{env, fs, path::PathBuf};

use prost::Message;

use super::Onnx;
use super::messages::*;
use super::weights::{FLOAT, INT8, INT64};
use crate::{Channels, Embedder, Feed, Levels, Network, Photo, Threads, plan::Plan};

fn node(operator: &str, inputs: &[&str], output: &str, settings: &[(&str, &[i64])]) -> Node {
    let attribute = |&(name, values): &(&str, &[i64])| {
        let (int, ints) = if let &[int] = values { (int, vec![]) } else { (0, values.to_vec()) };
        Attribute { name: name.into(), int, ints, ..Attribute::default() }.encode_to_vec().into()
    };
    Node {
        operator: operator.into(),
        inputs: inputs.iter().map(|&name| name.into()).collect(),
        outputs: vec![output.into()],
        attributes: settings.iter().map(attribute).collect(),
        ..Node::default()
    }
}

/// Repeatable numbers from −1 to 1.
fn noise(len: usize, seed: usize) -> Vec<f32> {
    let mix = |i: usize| ((i + 7919 * seed) as u32).wrapping_mul(2_654_435_761).rotate_left(13);
    (0..len).map(|i| mix(i).wrapping_mul(2_246_822_519) as i32 as f32 / i32::MAX as f32).collect()
}

/// A network under construction. Its input is `in`, and its output is `out`.
#[derive(Default)]
struct Builder {
    nodes: Vec<Node>,
    weights: Vec<Weight>,
    opset: Option<i64>,
}

impl Builder {
    fn floats(&mut self, shape: &[i64], value: impl Fn(f32) -> f32) -> String {
        let floats = noise(shape.iter().product::<i64>() as usize, self.weights.len());
        let floats = floats.into_iter().map(value).collect();
        self.weight(Weight { shape: shape.into(), kind: FLOAT, floats, ..Weight::default() })
    }

    fn bytes(&mut self, shape: &[i64], most: f32) -> String {
        let levels = noise(shape.iter().product::<i64>() as usize, self.weights.len());
        let raw = levels.iter().map(|x| (x * most) as i8 as u8).collect();
        self.weight(Weight { shape: shape.into(), kind: INT8, raw, ..Weight::default() })
    }

    fn weight(&mut self, weight: Weight) -> String {
        let name = format!("w{}", self.weights.len());
        self.weights.push(Weight { name: name.clone(), ..weight });
        name
    }

    fn add(&mut self, operator: &str, inputs: &[&str], settings: &[(&str, &[i64])]) -> String {
        let name = format!("v{}", self.nodes.len());
        self.nodes.push(node(operator, inputs, &name, settings));
        name
    }

    /// Weights in blocks of 8-bit levels, as OpenCV's quantiser writes them.
    fn quantised(&mut self, shape: &[i64], block: i64) -> String {
        let (rows, row) = (shape[0], shape[1..].iter().product());
        let blocks = [rows, (row + block - 1) / block];
        let (levels, zeros) = (self.bytes(&[rows, row], 127.0), self.bytes(&blocks, 20.0));
        let scales = self.floats(&blocks, |x| 0.002 + 0.001 * x);
        let flat =
            self.add("DequantizeLinear", &[&levels, &scales, &zeros], &[("block_size", &[block])]);
        self.reshape(&flat, shape)
    }

    fn reshape(&mut self, input: &str, target: &[i64]) -> String {
        let raw = target.iter().flat_map(|side| side.to_le_bytes()).collect();
        let shape = vec![target.len() as i64];
        let target = self.weight(Weight { shape, kind: INT64, raw, ..Weight::default() });
        self.add("Reshape", &[input, &target], &[])
    }

    /// Gives the last node an attribute of text.
    fn say(&mut self, name: &str, text: &str) {
        let attribute = Attribute { name: name.into(), text: text.into(), ..Attribute::default() };
        self.nodes.last_mut().unwrap().attributes.push(attribute.encode_to_vec().into());
    }

    /// `shape` has the outputs, the inputs of each, the side, the stride, the padding and the groups.
    fn convolve(&mut self, input: &str, shape: [i64; 6], quantised: bool) -> String {
        let [outputs, inputs, side, stride, pad, groups] = shape;
        let shape = [outputs, inputs, side, side];
        let kernels =
            if quantised { self.quantised(&shape, 64) } else { self.floats(&shape, |x| x) };
        let biases = self.floats(&[outputs], |x| x);
        let settings: [(_, &[i64]); 4] = [
            ("kernel_shape", &[side; 2]),
            ("strides", &[stride; 2]),
            ("pads", &[pad; 4]),
            ("group", &[groups]),
        ];
        self.add("Conv", &[input, &kernels, &biases], &settings)
    }

    fn normalise(&mut self, input: &str, channels: i64) -> String {
        let [a, b, c, d] = [0.0, 0.0, 0.0, 2.0].map(|mid| self.floats(&[channels], |x| mid + x));
        self.add("BatchNormalization", &[input, &a, &b, &c, &d], &[("spatial", &[0])])
    }

    fn bend(&mut self, input: &str, channels: i64) -> String {
        let slopes = self.floats(&[channels, 1, 1], |x| x);
        self.add("PRelu", &[input, &slopes], &[])
    }

    /// Ends with `operator`. Like old exporters, it lists the weights as inputs too.
    fn file(&self, operator: &str, last: &str) -> Vec<u8> {
        let value = |name: &str| Value { name: name.into(), kind: None };
        let shape = Some(Shape { sides: [0, 3, 2, 2].map(|len| Side { len }).into() });
        let input = Value { kind: Some(Kind { tensor: Some(Tensor { shape }) }), ..value("in") };
        let graph = Graph {
            nodes: [self.nodes.clone(), vec![node(operator, &[last], "out", &[])]].concat(),
            weights: self.weights.iter().map(|weight| weight.encode_to_vec().into()).collect(),
            inputs: self.weights.iter().map(|weight| value(&weight.name)).chain([input]).collect(),
            outputs: vec![value("out")],
        };
        let opsets = self.opset.iter().map(|&version| Opset { version, ..Opset::default() });
        Model { version: Some(6), graph: Some(graph), opsets: opsets.collect() }.encode_to_vec()
    }

    fn network(&self, operator: &str, last: &str) -> crate::Result<Network> {
        Network::from_bytes(self.file(operator, last), "tiny.onnx", &Threads::new(2))
    }

    /// The layer at which a plan gives up.
    fn unplanned(&self, last: &str) -> Option<String> {
        Plan::compile(&Onnx::read(self.file("Identity", last).into()).unwrap()).err()
    }

    /// The output for three planes of `width × 1`.
    fn run(&self, last: &str, planes: &[f32]) -> crate::Result<Vec<f32>> {
        Ok(self.network("Identity", last)?.run(planes.into(), (planes.len() / 3, 1))?.concat())
    }

    fn assert_refused(&self, last: &str, words: &[&str]) {
        let error = self.run(last, &[1.0; 6]).unwrap_err().to_string();
        assert!(words.iter().all(|word| error.contains(word)), "{error}");
    }

    /// Checks a plan against rten, which runs the network once it ends with an operator that plans lack.
    fn assert_like_rten(&self, last: &str, size: (usize, usize), tolerance: f32) {
        let run = |operator: &str| {
            let onnx = Onnx::read(self.file(operator, last).into()).unwrap();
            assert_eq!(Plan::compile(&onnx).is_ok(), operator == "Identity");
            let network = self.network(operator, last).unwrap();
            // Memory is reused, and nothing of an earlier run may show.
            network.run(vec![1e3; 3 * size.0 * size.1], size).unwrap();
            network.run(noise(3 * size.0 * size.1, 99), size).unwrap().concat()
        };
        let (ours, negated) = (run("Identity"), run("Neg"));
        let gap: f32 = ours.iter().zip(&negated).map(|(a, b)| (a + b).powi(2)).sum();
        let whole: f32 = negated.iter().map(|x| x * x).sum();
        assert_eq!(ours.len(), negated.len());
        assert!(gap.sqrt() < tolerance * whole.sqrt(), "{size:?}: {gap} of {whole}");
    }
}

#[test]
fn every_window_matches_rten() {
    for (side, stride, pad) in [(1, 1, 0), (1, 2, 0), (3, 1, 1), (3, 2, 1), (3, 1, 0), (5, 3, 2)] {
        for (channels, size) in [(5, (3, 3)), (32, (8, 7)), (40, (21, 12))] {
            let mut net = Builder::default();
            let start = net.convolve("in", [channels, 3, 3, 1, 1, 1], false);
            for (inputs, groups) in [(channels, 1), (1, channels)] {
                let last =
                    net.convolve(&start, [channels, inputs, side, stride, pad, groups], false);
                net.assert_like_rten(&last, size, 1e-5);
            }
        }
    }
}

#[test]
fn a_residual_network_matches_rten() {
    let mut net = Builder::default();
    let [mean, spread] = [vec![1], vec![1, 3, 1, 1]].map(|shape| net.floats(&shape, |x| 2.0 + x));
    let centred = net.add("Sub", &["in", &mean], &[]);
    let scaled = net.add("Div", &[&centred, &spread], &[]);
    let stem = net.convolve(&scaled, [20, 3, 3, 1, 1, 1], false);
    // The shortcut must not get the branch's normalisation, nor a sum its activation too early.
    let branch = net.normalise(&stem, 20);
    let branch = net.bend(&branch, 20);
    let branch = net.normalise(&branch, 20);
    let sum = net.add("Add", &[&branch, &stem], &[]);
    let sum = net.add("Relu", &[&sum], &[]);
    let pooled = net.add("MaxPool", &[&sum], &[("kernel_shape", &[2, 2]), ("strides", &[2, 2])]);
    let flat = net.add("Flatten", &[&pooled], &[]);
    for weights in [net.floats(&[7, 240], |x| x), net.quantised(&[7, 240], 64)] {
        let vector = net.add("Gemm", &[&flat, &weights], &[("transB", &[1])]);
        let last = net.normalise(&vector, 7);
        net.assert_like_rten(&last, (9, 6), 1e-5);
    }
    assert!(net.network("Identity", "in").unwrap().run(vec![0.0; 3 * 64], (8, 8)).is_err());
}

#[test]
fn layers_in_8_bits_stay_close_to_floats() {
    let mut net = Builder::default();
    let stem = net.convolve("in", [128, 3, 3, 1, 1, 1], true);
    let stem = net.bend(&stem, 128);
    let flat = net.add("Flatten", &[&stem], &[]);
    let wide = net.convolve(&stem, [48, 128, 1, 1, 0, 1], true);
    let wide = net.bend(&wide, 48);
    net.assert_like_rten(&wide, (19, 3), 0.02);
    let weights = net.quantised(&[5, 128 * 6], 64);
    let vector = net.add("Gemm", &[&flat, &weights], &[("transB", &[1])]);
    net.assert_like_rten(&vector, (3, 2), 1e-5);
}

#[test]
fn a_plan_takes_only_reshapes_that_it_knows() {
    let mut net = Builder::default();
    let pixels = net.add("Transpose", &["in"], &[("perm", &[0, 2, 3, 1])]);
    for (input, target) in [("in", &[1, -1][..]), (&pixels, &[0, -1]), (&pixels, &[1, -1, 3])] {
        let last = net.reshape(input, target);
        net.assert_like_rten(&last, (5, 2), 1e-6);
    }

    let mut net = Builder::default();
    let last = net.reshape("in", &[1, 5]);
    assert_eq!(net.unplanned(&last).unwrap(), "Reshape v0");
    net.assert_refused(&last, &["Reshape v0"]);
}

#[test]
fn a_dense_layer_takes_each_row_by_itself() {
    let by_reshape: fn(&mut Builder) -> String = |net| net.reshape("in", &[3, -1]);
    for rows in [by_reshape, |net| net.add("Flatten", &["in"], &[("axis", &[2])])] {
        let mut net = Builder::default();
        let (rows, ones) = (rows(&mut net), net.floats(&[1, 2], |_| 1.0));
        let sums = net.add("Gemm", &[&rows, &ones], &[("transB", &[1])]);
        assert_eq!(net.run(&sums, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]).unwrap(), [3.0, 7.0, 11.0]);
    }
}

#[test]
fn slopes_in_one_dimension_go_along_the_width() {
    let mut net = Builder::default();
    let floats = vec![1.0, 2.0, 3.0];
    let slopes = net.weight(Weight { shape: vec![3], kind: FLOAT, floats, ..Weight::default() });
    let last = net.add("PRelu", &["in", &slopes], &[]);
    assert_eq!(net.run(&last, &[-1.0; 9]).unwrap(), [-1.0, -2.0, -3.0].repeat(3));
    net.assert_refused(&last, &["PRelu v0"]);
}

#[test]
fn a_column_of_weights_spreads_a_vector() {
    let mut net = Builder::default();
    let (flat, ones) = (net.add("Flatten", &["in"], &[]), net.floats(&[2, 3], |_| 1.0));
    let vector = net.add("Gemm", &[&flat, &ones], &[("transB", &[1])]);
    let column = net.floats(&[2, 1], |_| 2.0);
    let last = net.add("Mul", &[&vector, &column], &[]);
    assert_eq!(net.run(&last, &[1.0; 3]).unwrap(), [6.0; 4]);
}

#[test]
fn an_unknown_attribute_is_refused_with_its_layer() {
    let mut net = Builder::default();
    let term = net.floats(&[1], |x| x);
    let last = net.add("Add", &["in", &term], &[("broadcast", &[1])]);
    net.nodes[0].name = "shift".into();
    assert_eq!(net.unplanned(&last).unwrap(), "Add shift");
    net.assert_refused(&last, &["Add shift", "broadcast"]);
}

#[test]
fn a_planned_layer_that_does_not_fit_is_named() {
    let mut net = Builder::default();
    let last = net.convolve("in", [4, 3, 3, 1, 0, 1], false);
    assert_eq!(net.unplanned(&last), None);
    net.assert_refused(&last, &["Conv v0", "does not fit"]);
}

#[test]
fn same_lower_padding_is_refused() {
    let pooled = |padding| {
        let mut net = Builder::default();
        net.add("MaxPool", &["in"], &[("kernel_shape", &[1, 2]), ("strides", &[1, 1])]);
        net.say("auto_pad", padding);
        net
    };
    pooled("SAME_LOWER").assert_refused("v0", &["MaxPool v0", "SAME_LOWER"]);
    assert_eq!(pooled("SAME_UPPER").run("v0", &[1.0, 2.0].repeat(3)).unwrap(), [2.0; 6]);
}

#[test]
fn cubic_resizing_is_refused() {
    let resized = |mode| {
        let (mut net, floats) = (Builder::default(), vec![1.0, 1.0, 1.0, 2.0]);
        let scales =
            net.weight(Weight { shape: vec![4], kind: FLOAT, floats, ..Weight::default() });
        net.add("Resize", &["in", "", &scales], &[]);
        net.say("mode", mode);
        net
    };
    resized("cubic").assert_refused("v0", &["Resize v0", "cubic"]);
    let linear = resized("linear").run("v0", &[0.0, 4.0].repeat(3)).unwrap();
    assert_eq!(linear, [0.0, 1.0, 3.0, 4.0].repeat(3));
}

#[test]
fn an_old_softmax_is_refused_unless_it_means_the_same() {
    for (operator, half) in [("Softmax", 0.5), ("LogSoftmax", 0.5f32.ln())] {
        let net = |opset, settings: &[(&str, &[i64])]| {
            let mut net = Builder { opset: Some(opset), ..Builder::default() };
            net.add(operator, &["in"], settings);
            net
        };
        for old in [net(12, &[]), net(11, &[("axis", &[1])])] {
            old.assert_refused("v0", &[&format!("{operator} v0"), "opset"]);
        }
        for same in [net(13, &[]), net(11, &[("axis", &[-1])])] {
            assert!(same.run("v0", &[1.0; 6]).unwrap().iter().all(|x| (x - half).abs() < 1e-5));
        }
    }
}

#[test]
fn a_misread_layer_is_found_inside_a_branch() {
    let mut net = Builder::default();
    let last = net.add("If", &["in"], &[]);
    let body = Graph { nodes: vec![node("Softmax", &["in"], "inner", &[])], ..Graph::default() };
    let branch =
        Attribute { name: "then_branch".into(), graph: Some(body), ..Attribute::default() };
    net.nodes[0].attributes.push(branch.encode_to_vec().into());
    net.assert_refused(&last, &["Softmax inner", "opset"]);
}

#[test]
#[ignore = "needs SPARSID_MODELS"]
fn the_published_networks_run_on_a_plan() {
    let folder = PathBuf::from(env::var_os("SPARSID_MODELS").unwrap());
    for name in ["face_detection_yunet_2023mar", "face_recognition_sface_2021dec_int8bq"] {
        let file = fs::read(folder.join(name).with_extension("onnx")).unwrap();
        assert_eq!(Plan::compile(&Onnx::read(file.into()).unwrap()).err(), None);
    }
}

/// Checks the direction of the three channels' outputs on a photo of one colour.
fn assert_embeds(net: &Builder, last: &str, feed: Feed, expected: [f32; 3]) {
    let embedder = Embedder::with_feed(net.network("Dropout", last).unwrap(), feed).unwrap();
    let vector = embedder.embed(&Photo::from_rgb(&[255, 0, 51], 1, 1).unwrap()).unwrap();
    let norm = 2.0 * expected.iter().map(|x| x * x).sum::<f32>().sqrt();
    assert_eq!(vector.len(), 12);
    assert!((0..12).all(|i| (vector[i] - expected[i / 4] / norm).abs() < 1e-4), "{vector:?}");
}

#[test]
fn a_network_gets_the_levels_and_the_order_that_it_expects() {
    let mut net = Builder::default();
    let copy = net.add("Identity", &["in"], &[]);
    assert_embeds(&net, &copy, Feed::default(), [1.0, -1.0, -0.6]);
    let bgr = Feed { channels: Channels::Bgr, levels: Levels::Signed };
    assert_embeds(&net, &copy, bgr, [-0.6, -1.0, 1.0]);
    let imagenet = Feed { levels: "ImageNet".parse().unwrap(), ..bgr };
    assert_embeds(&net, &copy, imagenet, [-0.206 / 0.225, -0.456 / 0.224, 0.515 / 0.229]);

    // MXNet's exporter scales behind an Identity.
    let middle = net.floats(&[1], |_| 127.5);
    let centred = net.add("Sub", &[&copy, &middle], &[]);
    assert_embeds(&net, &centred, Feed::default(), [1.0, -1.0, -0.6]);
}

#[test]
fn a_broken_graph_is_an_error() {
    let broken = [("NoSuchOperator", "in"), ("Add", "missing"), ("Sub", "in"), ("Conv", "in")];
    for (operator, other) in broken {
        let mut net = Builder::default();
        let last = net.add(operator, &["in", other], &[]);
        let embedder = net.network("Identity", &last).and_then(Embedder::new);
        assert!(matches!(embedder, Err(crate::Error::Network { .. })), "{operator}");
    }
}
