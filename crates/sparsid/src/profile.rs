//! All that differs between kinds of feature. Past the encoder, nothing else asks which kind it has.

use crate::{Bar, Encoder, Features, ProjectionKind};

/// The first bytes of the SHA-256 digests of the makers' two SFace files, quantised and not.
const SFACE_DIGESTS: [[u8; 8]; 2] =
    [0xfb14_3eea_0783_8aa5_u64.to_be_bytes(), 0x0ba9_fbfa_01b5_270c_u64.to_be_bytes()];

/// How features are prepared for the projection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Centring {
    /// Not at all, as in the papers: light adds up, so a person's photos span their others.
    Raw,
    /// They come centred.
    Zero,
    /// Pixels, about the mean face.
    Pixels,
    /// Gabor features, about the mean face.
    Gabor,
    /// The same, with the cells then whitened.
    Cells,
    /// A table's columns, about their means and in units of their ranges.
    Columns,
}

/// How a probe is compared with one person's samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scoring {
    /// Whitened cells, by a non-negative fit.
    Cells,
    /// The directions of the gradients in rows of this width, by the nearest photos.
    Gradients(usize),
    /// Embeddings, by their mean. Hard faces lie along these orthonormal directions.
    Embedding(&'static [[f32; 128]]),
    /// A table's rows, by the nearest ones.
    Rows,
}

/// The policy for one kind of feature under one projection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Profile {
    pub centring: Centring,
    /// The ridge of within-class whitening.
    pub ridge: f64,
    /// The factor by which whitening stretches the directions between classes.
    pub emphasis: f64,
    /// The lasso's penalty where a learned projection makes a loose fit enough.
    pub penalty: f64,
    pub scoring: Scoring,
    pub bar: Bar,
    /// Whether the bar is known to hold for these features. If not, a model's own samples may raise
    /// it, and it is not trusted to tell that a photo shows someone else.
    pub calibrated: bool,
    /// Whether samples are photos. Rows of a table may be equal by chance.
    pub photos: bool,
}

// `cargo xtask calibrate` derives these, and says on which sets they hold.
#[rustfmt::skip]
mod bars {
    use crate::Bar;

    pub const GABOR: Bar = Bar { base: 0.185, per_photo: 0.067, per_member: 0.017, per_try: 0.017, allowance: 0.142, unlike: 0.072, steady: 0.270 };
    pub const SFACE: Bar = Bar { base: 0.436, per_photo: 0.007, per_member: 0.019, per_try: 0.029, allowance: 0.290, unlike: 0.324, steady: 0.000 };
    pub const PIXELS: Bar = Bar { base: 0.495, per_photo: 0.090, per_member: 0.014, per_try: 0.024, allowance: 0.340, unlike: 0.258, steady: 0.420 };
    /// SFace on faces that are not aligned, which all look alike to it.
    pub const UNALIGNED: Bar = Bar { base: 0.759, per_photo: 0.045, per_member: 0.000, per_try: 0.029, allowance: 0.540, unlike: 0.524, steady: 0.740 };
}

impl Profile {
    pub fn of(encoder: &Encoder, projection: ProjectionKind) -> Self {
        let faces = |centring, scoring, bar, calibrated| Self {
            centring,
            ridge: 0.1,
            emphasis: 1.0,
            penalty: 0.05,
            scoring,
            bar,
            calibrated,
            photos: true,
        };
        match *encoder.features() {
            Features::Gabor if projection == ProjectionKind::Whiten => Self {
                ridge: 0.3,
                penalty: 0.1,
                ..faces(Centring::Cells, Scoring::Cells, bars::GABOR, true)
            },
            // The papers' pipelines take Gabor features as they are.
            Features::Gabor => faces(Centring::Gabor, Scoring::Cells, bars::GABOR, true),
            Features::Pixels { width, .. } => {
                let plain = projection.is_compressive() || projection == ProjectionKind::None;
                let centring = if plain { Centring::Raw } else { Centring::Pixels };
                faces(centring, Scoring::Gradients(width), bars::PIXELS, false)
            }
            Features::Embedding { dim, .. } => {
                let aligned = encoder.detector().is_some();
                let known = aligned && dim == 128 && is_sface(encoder);
                let hard: &[_] = if known { &crate::unlock::SFACE_HARD_FACES } else { &[] };
                // Another network is taken to be no better than SFace.
                let bar = if aligned { bars::SFACE } else { bars::UNALIGNED };
                Self { ridge: 30.0, ..faces(Centring::Zero, Scoring::Embedding(hard), bar, known) }
            }
            Features::Vectors { .. } => Self {
                centring: Centring::Columns,
                ridge: 2.0,
                emphasis: 2.0,
                penalty: 0.05,
                scoring: Scoring::Rows,
                bar: Bar::NONE,
                calibrated: false,
                photos: false,
            },
        }
    }
}

pub(crate) fn is_sface(encoder: &Encoder) -> bool {
    let is_known = |digest: &[u8]| SFACE_DIGESTS.iter().any(|start| digest.starts_with(start));
    encoder.embedder().is_some_and(|network| is_known(&network.digest) && network.feed.is_none())
}
