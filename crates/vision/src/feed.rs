//! How an embedding network wants its pixels.

use std::{fmt, str::FromStr};

use crate::Error;

/// The channel order and the scale that a network was trained on. An ONNX file states neither.
/// It is written as both, such as `bgr unit`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Feed {
    /// The order of the three planes.
    pub channels: Channels,
    /// The range of their values.
    pub levels: Levels,
}

/// An order of colour planes. It is written `rgb` or `bgr`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Channels {
    /// Red first.
    #[default]
    Rgb,
    /// Blue first, as OpenCV reads images.
    Bgr,
}

/// What black and white are to a network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Levels {
    /// `auto`: from 0 to 255 if the network starts by scaling them itself, else from −1 to 1.
    #[default]
    Auto,
    /// `bytes`: from 0 to 255.
    Bytes,
    /// `unit`: from 0 to 1.
    Unit,
    /// `signed`: from −1 to 1.
    Signed,
    /// `imagenet`: less ImageNet's mean for each colour, over its standard deviation.
    ImageNet,
}

impl Feed {
    /// Changes red, green and blue planes of levels from 0 to 255.
    pub(crate) fn apply(self, planes: &mut [f32], network_scales: bool) {
        let (zeros, units) = match self.levels {
            Levels::Auto if network_scales => ([0.0; 3], [1.0; 3]),
            Levels::Bytes => ([0.0; 3], [1.0; 3]),
            Levels::Unit => ([0.0; 3], [255.0; 3]),
            Levels::Auto | Levels::Signed => ([127.5; 3], [127.5; 3]),
            Levels::ImageNet => ([123.675, 116.28, 103.53], [58.395, 57.12, 57.375f32]),
        };
        let area = planes.len() / 3;
        for ((plane, zero), unit) in planes.chunks_exact_mut(area).zip(zeros).zip(units) {
            plane.iter_mut().for_each(|level| *level = (*level - zero) / unit);
        }
        self.channels.arrange(planes);
    }
}

impl fmt::Display for Feed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.channels, self.levels)
    }
}

impl FromStr for Feed {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (channels, levels) = text.split_once(' ').unwrap_or((text, ""));
        Ok(Self { channels: channels.parse()?, levels: levels.parse()? })
    }
}

impl Channels {
    const NAMES: &[(&str, Self)] = &[("rgb", Self::Rgb), ("bgr", Self::Bgr)];

    /// Puts red, green and blue planes in this order.
    pub(crate) fn arrange(self, planes: &mut [f32]) {
        if self == Self::Bgr {
            let area = planes.len() / 3;
            let (red, rest) = planes.split_at_mut(area);
            red.swap_with_slice(&mut rest[area..]);
        }
    }
}

impl Levels {
    const NAMES: &[(&str, Self)] = &[
        ("auto", Self::Auto),
        ("bytes", Self::Bytes),
        ("unit", Self::Unit),
        ("signed", Self::Signed),
        ("imagenet", Self::ImageNet),
    ];
}

/// Reads and writes a setting by its `NAMES`.
macro_rules! named {
    ($setting:ty, $what:literal) => {
        impl FromStr for $setting {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                let found = Self::NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
                found.map(|&(_, value)| value).ok_or_else(|| {
                    let names: Vec<_> = Self::NAMES.iter().map(|&(name, _)| name).collect();
                    Error::Setting { what: $what, found: text.into(), known: names.join(", ") }
                })
            }
        }

        impl fmt::Display for $setting {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let mut own = Self::NAMES.iter().filter(|(_, value)| value == self);
                own.try_for_each(|(name, _)| f.write_str(name))
            }
        }
    };
}

named!(Channels, "channels");
named!(Levels, "levels");
