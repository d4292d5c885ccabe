//! A face-embedding network as a feature extractor.

use sparsid_features::{Extractor, Gray};

use crate::{Framing, Network, Photo, Result};

/// The side given to a network that does not state one.
const USUAL_SIDE: usize = 112;

/// Maps an aligned face to a unit vector with a network such as SFace.
///
/// The network takes RGB planes of shape `[1, 3, height, width]`. They hold levels from 0 to 255
/// if it starts by scaling them itself, as SFace does, and otherwise from −1 to 1.
#[derive(Debug)]
pub struct Embedder {
    network: Network,
    size: (usize, usize),
    dim: usize,
}

impl Embedder {
    /// Takes a network, and runs it once to check it.
    pub fn new(network: Network) -> Result<Self> {
        let side = |side| if side == 0 { USUAL_SIDE } else { side };
        let size = match network.input_shape[..] {
            [0 | 1, 3, height @ ..=1024, width @ ..=1024] => (side(width), side(height)),
            ref shape => {
                let reason = format!("its input is {shape:?}, not [1, 3, height, width]");
                return Err(network.error(format!("not a face-embedding network: {reason}")));
            }
        };
        if network.outputs().len() != 1 {
            return Err(network.error("not a face-embedding network: it has several outputs"));
        }
        let mut embedder = Self { network, size, dim: 0 };
        embedder.dim = embedder.embed(&Gray::new(&[0, 85, 170, 255], 2, 2)?.into())?.len();
        Ok(embedder)
    }

    /// The network in use.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// How faces should be cut out for this network.
    pub fn framing(&self) -> Framing {
        Framing::head(self.size.0, self.size.1)
    }

    /// The unit vector of a face that is already cut out.
    pub fn embed(&self, face: &Photo<'_>) -> Result<Vec<f32>> {
        let mut input = face.to_input(self.size, 0, self.size, None)?;
        if !self.network.scales_input {
            input.iter_mut().for_each(|level| *level = *level / 127.5 - 1.0);
        }
        let mut vector = self.network.run(input, self.size, self.network.outputs())?.concat();
        let norm = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
        if !norm.is_normal() {
            return Err(self.network.error("the network's output is zero or not finite"));
        }
        vector.iter_mut().for_each(|value| *value /= norm);
        Ok(vector)
    }
}

impl Extractor for Embedder {
    fn dim(&self) -> usize {
        self.dim
    }

    fn extract(&self, image: Gray<'_>, out: &mut [f32]) -> sparsid_features::Result<()> {
        use sparsid_features::Error;
        let vector = self.embed(&image.into()).map_err(|error| Error::Other(error.into()))?;
        Error::check_output(out, vector.len())?;
        out.copy_from_slice(&vector);
        Ok(())
    }
}
