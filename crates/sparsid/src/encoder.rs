//! From an image or a vector to features.

use std::fmt;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use sparsid_features::{Extractor, Gabor, Gray, GrayImage, Pixels};

use crate::error::check_setting;
use crate::frame::shows_something;
use crate::vector::normalise;
use crate::{Doubt, Error, Result};

/// The filters take as long to make as ten images take to filter.
static GABOR: LazyLock<Gabor> = LazyLock::new(Gabor::default);

/// Differences between values up to this size stay finite.
const LARGEST_VALUE: f32 = 1e30;

/// A neural network that a model was made with. The model does not contain it.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
pub struct Network {
    /// The file's path or name, as a hint to where it is.
    pub file: String,
    /// The SHA-256 digest of the file, which alone decides whether two networks are the same.
    pub digest: [u8; 32],
}

impl PartialEq for Network {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

// Model files store variants by position, so new ones go last.
/// What a sample is described by.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Features {
    /// The Gabor magnitudes of a grey image.
    Gabor,
    /// The grey levels of an image at a fixed size.
    Pixels {
        /// The width that images are resized to.
        width: usize,
        /// The height that images are resized to.
        height: usize,
    },
    /// The numbers of a vector themselves.
    Vectors {
        /// The length of a vector.
        dim: usize,
        /// The name of each number, if the vectors are the rows of a table with a header.
        columns: Option<Vec<String>>,
    },
    /// The output of a face-embedding network, given as a vector.
    Embedding {
        /// The length of the output.
        dim: usize,
        /// The network.
        network: Network,
    },
}

impl Features {
    /// Pixels at the default size.
    pub const PIXELS: Self = Self::Pixels { width: 42, height: 48 };
    /// The most features that a sample may have.
    pub const MAX_DIM: usize = 1 << 20;

    /// The number of features.
    pub fn dim(&self) -> usize {
        match *self {
            Self::Gabor => Gabor::DIM,
            Self::Pixels { width, height } => width.saturating_mul(height),
            Self::Vectors { dim, .. } | Self::Embedding { dim, .. } => dim,
        }
    }

    /// The names of a table's columns, if the features are such.
    pub fn columns(&self) -> Option<&[String]> {
        match self {
            Self::Vectors { columns, .. } => columns.as_deref(),
            _ => None,
        }
    }

    /// How far a large image may be shrunk as it is read: the least length of its shorter side.
    /// It is `None` if the input is a vector.
    pub fn min_side(&self) -> Option<usize> {
        match *self {
            Self::Gabor => Some(4 * Gabor::SIDE),
            Self::Pixels { width, height } => Some(4 * width.max(height)),
            Self::Vectors { .. } | Self::Embedding { .. } => None,
        }
    }

    /// Refuses samples whose features mean something else.
    pub(crate) fn check_same(&self, other: &Self) -> Result<()> {
        match (self, other) {
            (Self::Vectors { dim: a, .. }, Self::Vectors { dim: b, .. }) if a == b => {
                let (ours, theirs) = (self.columns(), other.columns());
                let mut pairs = ours.unwrap_or_default().iter().zip(theirs.unwrap_or_default());
                pairs.find(|(a, b)| a != b).map_or(Ok(()), |(ours, theirs)| {
                    let expected = format!("the column {ours:?}");
                    Err(Error::Mismatch { expected, found: format!("{theirs:?} in its place") })
                })
            }
            _ if self == other => Ok(()),
            _ => Err(Error::Mismatch { expected: self.to_string(), found: other.to_string() }),
        }
    }
}

impl fmt::Display for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gabor => write!(f, "Gabor features of images"),
            Self::Pixels { width, height } => write!(f, "pixels of images at {width}x{height}"),
            Self::Vectors { dim, .. } => write!(f, "vectors of {dim} values"),
            Self::Embedding { dim, network } => {
                let [a, b, c, d, ..] = network.digest;
                let digest = u32::from_be_bytes([a, b, c, d]);
                write!(f, "embeddings of {dim} values by {} ({digest:08x})", network.file)
            }
        }
    }
}

/// Something to learn from or to identify. Images and slices convert to it by themselves.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    /// A face, cropped as the others are; or a whole photo, if the encoder detects.
    Image(Gray<'a>),
    /// A row of a table, or an embedding.
    Vector(&'a [f32]),
    /// Features taken earlier.
    Encoded(&'a Encoded),
}

impl<'a> From<Gray<'a>> for Input<'a> {
    fn from(image: Gray<'a>) -> Self {
        Self::Image(image)
    }
}

impl<'a> From<&'a GrayImage> for Input<'a> {
    fn from(image: &'a GrayImage) -> Self {
        Self::Image(image.view())
    }
}

impl<'a> From<&'a [f32]> for Input<'a> {
    fn from(vector: &'a [f32]) -> Self {
        Self::Vector(vector)
    }
}

impl<'a> From<&'a Vec<f32>> for Input<'a> {
    fn from(vector: &'a Vec<f32>) -> Self {
        Self::Vector(vector)
    }
}

impl<'a> From<&'a Encoded> for Input<'a> {
    fn from(encoded: &'a Encoded) -> Self {
        Self::Encoded(encoded)
    }
}

/// The features of one input, so that the photo can be dropped.
#[derive(Clone, Debug, PartialEq)]
pub struct Encoded {
    pub(crate) values: Vec<f32>,
    pub(crate) blank: bool,
    pub(crate) doubt: Option<Doubt>,
}

impl Encoded {
    /// The features.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// Whether the input was a blank or noisy frame, which is never accepted.
    pub fn is_blank(&self) -> bool {
        self.blank
    }

    /// Why the photo has no clear subject, if it was searched for faces.
    pub fn doubt(&self) -> Option<Doubt> {
        self.doubt
    }
}

/// Turns inputs into features.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Encoder {
    features: Features,
    detector: Option<Network>,
    #[cfg(feature = "vision")]
    #[serde(skip)]
    pub(crate) networks: crate::photos::Networks,
}

impl Encoder {
    /// Refuses features of a size out of range.
    pub fn new(features: Features) -> Result<Self> {
        if let Features::Pixels { width, height } = features {
            Pixels::new(width, height)?;
        }
        let (dim, most) = (features.dim(), Features::MAX_DIM);
        let sane = (1..=most).contains(&dim);
        check_setting("the number of features", sane, &format!("from 1 to {most}"))?;
        let named = features.columns().is_none_or(|names| names.len() == dim);
        check_setting("columns", named, "one name for each value")?;
        Ok(Self::of(features))
    }

    /// Gabor features of images: the default for faces.
    pub fn gabor() -> Self {
        Self::of(Features::Gabor)
    }

    fn of(features: Features) -> Self {
        Self {
            features,
            detector: None,
            #[cfg(feature = "vision")]
            networks: Default::default(),
        }
    }

    /// The pixels of images resized to `width × height`.
    pub fn pixels(width: usize, height: usize) -> Result<Self> {
        Self::new(Features::Pixels { width, height })
    }

    /// Vectors of `dim` values.
    pub fn vectors(dim: usize) -> Result<Self> {
        Self::new(Features::Vectors { dim, columns: None })
    }

    /// Vectors whose values have these names.
    pub fn columns(names: Vec<String>) -> Result<Self> {
        Self::new(Features::Vectors { dim: names.len(), columns: Some(names) })
    }

    /// Records that inputs are photos whose faces this network finds and aligns.
    pub(crate) fn with_detector(self, detector: Option<Network>) -> Self {
        Self { detector, ..self }
    }

    /// What samples are described by.
    pub fn features(&self) -> &Features {
        &self.features
    }

    /// The network that finds and aligns faces, or `None` if inputs come cropped.
    pub fn detector(&self) -> Option<&Network> {
        self.detector.as_ref()
    }

    /// The network that describes faces, if the features are its output.
    pub fn embedder(&self) -> Option<&Network> {
        match &self.features {
            Features::Embedding { network, .. } => Some(network),
            _ => None,
        }
    }

    /// Whether images pass through a network, which needs the `vision` feature.
    pub fn uses_networks(&self) -> bool {
        self.detector.is_some() || self.embedder().is_some()
    }

    /// The features of one input.
    pub fn encode<'a>(&self, input: impl Into<Input<'a>>) -> Result<Encoded> {
        match input.into() {
            #[cfg(feature = "vision")]
            Input::Image(image) if self.uses_networks() => self.encode_photo(&image.into()),
            #[cfg(not(feature = "vision"))]
            Input::Image(_) if self.uses_networks() => Err(Error::NoVision),
            input => self.encode_cropped(input),
        }
    }

    pub(crate) fn encode_cropped(&self, input: Input<'_>) -> Result<Encoded> {
        let dim = self.features.dim();
        let mismatch = |found| Err(Error::Mismatch { expected: self.features.to_string(), found });
        let (mut values, blank) = match (input, &self.features) {
            (Input::Encoded(encoded), _) if encoded.values.len() == dim => {
                return Ok(encoded.clone());
            }
            (Input::Encoded(_), _) => return mismatch("another encoder's features".into()),
            (Input::Image(image), Features::Gabor) => {
                (GABOR.features(image)?, !shows_something(image))
            }
            (Input::Image(image), &Features::Pixels { width, height }) => {
                (Pixels::new(width, height)?.features(image)?, !shows_something(image))
            }
            (Input::Image(_), _) => return mismatch("an image".into()),
            (Input::Vector(vector), Features::Vectors { .. } | Features::Embedding { .. })
                if vector.len() == dim =>
            {
                let wild = vector.iter().position(|x| x.is_nan() || x.abs() > LARGEST_VALUE);
                wild.map_or(Ok(()), |index| Err(Error::NotFinite(index)))?;
                (vector.to_vec(), false)
            }
            (Input::Vector(vector), _) => {
                return mismatch(format!("a vector of {} values", vector.len()));
            }
        };
        if !matches!(self.features, Features::Vectors { .. }) {
            normalise(&mut values);
        }
        Ok(Encoded { values, blank, doubt: None })
    }
}
