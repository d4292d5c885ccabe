//! The parts of ONNX's protocol buffers that are needed here. Any other field is dropped when a
//! message is read and written again, so weights and attributes are carried as plain bytes.

use prost::{Message, bytes::Bytes};

#[derive(Message)]
pub struct Model {
    #[prost(int64, optional, tag = "1")]
    pub version: Option<i64>,
    #[prost(message, optional, tag = "7")]
    pub graph: Option<Graph>,
    #[prost(message, repeated, tag = "8")]
    pub opsets: Vec<Opset>,
}

/// The edition of a domain's operators that a file is written in.
#[derive(Message)]
pub struct Opset {
    #[prost(string, tag = "1")]
    pub domain: String,
    #[prost(int64, tag = "2")]
    pub version: i64,
}

/// The names of the domain of ONNX's own operators.
pub const STANDARD: [&str; 2] = ["", "ai.onnx"];

#[derive(Message)]
pub struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub nodes: Vec<Node>,
    #[prost(bytes = "bytes", repeated, tag = "5")]
    pub weights: Vec<Bytes>,
    #[prost(message, repeated, tag = "11")]
    pub inputs: Vec<Value>,
    #[prost(message, repeated, tag = "12")]
    pub outputs: Vec<Value>,
}

#[derive(Clone, Message)]
pub struct Node {
    #[prost(string, repeated, tag = "1")]
    pub inputs: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub outputs: Vec<String>,
    #[prost(string, tag = "3")]
    pub name: String,
    #[prost(string, tag = "4")]
    pub operator: String,
    #[prost(bytes = "bytes", repeated, tag = "5")]
    pub attributes: Vec<Bytes>,
    #[prost(string, tag = "7")]
    pub domain: String,
}

impl Node {
    /// What errors call it, such as `Conv conv_1`. Its output stands in for a missing name.
    pub fn label(&self) -> String {
        let name = self.outputs.first().filter(|_| self.name.is_empty()).unwrap_or(&self.name);
        format!("{} {name}", self.operator)
    }

    /// One that cannot be read is blank, and so has a name that nothing knows.
    pub fn all_attributes(&self) -> impl Iterator<Item = Attribute> {
        self.attributes.iter().map(|bytes| Attribute::decode(bytes.clone()).unwrap_or_default())
    }

    pub fn attribute(&self, name: &str) -> Option<Attribute> {
        self.all_attributes().find(|attribute| attribute.name == name)
    }

    pub fn says(&self, name: &str, text: &str) -> bool {
        self.attribute(name).is_some_and(|attribute| attribute.text == text.as_bytes())
    }
}

#[derive(Message)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(float, tag = "2")]
    pub float: f32,
    #[prost(int64, tag = "3")]
    pub int: i64,
    #[prost(bytes = "vec", tag = "4")]
    pub text: Vec<u8>,
    #[prost(message, optional, tag = "5")]
    pub tensor: Option<Weight>,
    #[prost(message, optional, tag = "6")]
    pub graph: Option<Graph>,
    #[prost(int64, repeated, packed = "false", tag = "8")]
    pub ints: Vec<i64>,
}

#[derive(Clone, Message)]
pub struct Weight {
    #[prost(int64, repeated, packed = "false", tag = "1")]
    pub shape: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub kind: i32,
    #[prost(float, repeated, tag = "4")]
    pub floats: Vec<f32>,
    #[prost(int64, repeated, tag = "7")]
    pub ints: Vec<i64>,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(bytes = "bytes", tag = "9")]
    pub raw: Bytes,
}

#[derive(Clone, Message)]
pub struct Value {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, optional, tag = "2")]
    pub kind: Option<Kind>,
}

#[derive(Clone, Message)]
pub struct Kind {
    #[prost(message, optional, tag = "1")]
    pub tensor: Option<Tensor>,
}

#[derive(Clone, Message)]
pub struct Tensor {
    #[prost(message, optional, tag = "2")]
    pub shape: Option<Shape>,
}

#[derive(Clone, Message)]
pub struct Shape {
    #[prost(message, repeated, tag = "1")]
    pub sides: Vec<Side>,
}

#[derive(Clone, Message)]
pub struct Side {
    #[prost(int64, tag = "1")]
    pub len: i64,
}
