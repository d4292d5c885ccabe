//! A face-embedding network as a feature extractor.

use sparsid_features::{Extractor, Gray};

use crate::{Feed, Framing, Network, Photo, Result};

/// The side given to a network that does not state one.
const USUAL_SIDE: usize = 112;
/// A network whose mean cosine between strangers is above this tells nobody apart. SFace's is 0.55
/// on rendered faces, and about 0.9 if its input is scaled twice.
const ALIKE: f32 = 0.8;
/// Four rendered faces of nobody real, one below another. They are stored, because the renderer
/// comes with image codecs that an app goes without.
const STRANGERS: &[u8] = include_bytes!("embedder/strangers.pgm");
const STRANGER_SIZE: (usize, usize) = (96, 112);

/// Maps an aligned face to a unit vector with a network such as SFace.
///
/// The network takes planes of shape `[1, 3, height, width]`, filled as its [`Feed`] says.
#[derive(Debug)]
pub struct Embedder {
    network: Network,
    feed: Feed,
    size: (usize, usize),
    dim: usize,
}

impl Embedder {
    /// Takes a network that wants the default [`Feed`], as SFace and ArcFace do.
    pub fn new(network: Network) -> Result<Self> {
        Self::with_feed(network, Feed::default())
    }

    /// Takes a network, and runs it once to see that it works.
    pub fn with_feed(network: Network, feed: Feed) -> Result<Self> {
        let side = |side| if side == 0 { USUAL_SIDE } else { side };
        let size = match network.input_shape[..] {
            [0 | 1, 3, height @ ..=1024, width @ ..=1024] => (side(width), side(height)),
            ref shape => {
                let reason = format!("its input is {shape:?}, not [1, 3, height, width]");
                return Err(network.error(format!("not a face-embedding network: {reason}")));
            }
        };
        if network.outputs.len() != 1 {
            return Err(network.error("not a face-embedding network: it has several outputs"));
        }
        let mut embedder = Self { network, feed, size, dim: 0 };
        embedder.dim = embedder.embed(&Gray::new(&[0, 85, 170, 255], 2, 2)?.into())?.len();
        Ok(embedder)
    }

    /// Refuses a network that gives the faces of different people nearly the same embedding, as
    /// it does when it is fed wrongly.
    pub fn check_tells_apart(&self) -> Result<()> {
        let vectors: Vec<_> =
            strangers().map(|face| self.embed(&face?.into())).collect::<Result<_>>()?;
        let pairs = (0..vectors.len()).flat_map(|i| (0..i).map(move |j| (i, j)));
        let cosine = |(i, j): (usize, usize)| -> f32 {
            vectors[i].iter().zip(&vectors[j]).map(|(a, b)| a * b).sum()
        };
        if pairs.clone().map(cosine).sum::<f32>() > ALIKE * pairs.count() as f32 {
            return Err(self.network.error(format!(
                "it gives different faces nearly the same embedding; it may want other levels than `{}`",
                self.feed.levels
            )));
        }
        Ok(())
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
        self.feed.apply(&mut input, self.network.scales_input);
        let mut vector = self.network.run(input, self.size)?.concat();
        let norm = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
        if !norm.is_normal() {
            return Err(self.network.error("the network's output is zero or not finite"));
        }
        vector.iter_mut().for_each(|value| *value /= norm);
        Ok(vector)
    }
}

fn strangers() -> impl Iterator<Item = sparsid_features::Result<Gray<'static>>> {
    let (width, height) = STRANGER_SIZE;
    // From the end, which leaves the file's header over.
    STRANGERS.rchunks_exact(width * height).map(move |levels| Gray::new(levels, width, height))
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

#[cfg(test)]
mod tests {
    #[test]
    fn the_strangers_are_the_first_rendered_faces() {
        let faces = sparsid_datasets::Faces::new(4, 1, 0);
        let stored: Vec<_> = super::strangers().map(|face| face.unwrap().to_image()).collect();
        assert!(stored == [3, 2, 1, 0].map(|person| faces.render(person, 0)));
    }
}
