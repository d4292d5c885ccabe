use sparsid_datasets::{Photo, read_image};

use crate::file;

const BITS: u16 = 258;
const COLORS: u16 = 262;
const CHANNELS: u16 = 277;
const PALETTE: u16 = 320;
const ALPHA: u16 = 338;
const FORMAT: u16 = 339;

/// A little-endian TIFF of 3×2 pixels in one strip, with these further tags of 16-bit values.
fn tiff(tags: &[(u16, &[u16])], strip: &[u8]) -> Vec<u8> {
    let length = [strip.len() as u16];
    let mut tags = [tags, &[(256, &[3]), (257, &[2]), (273, &[8]), (279, &length)]].concat();
    tags.sort();
    let mut bytes = [b"II*\0\0\0\0\0", strip].concat();
    let mut directory = (tags.len() as u16).to_le_bytes().to_vec();
    for (tag, values) in tags {
        let mut value: Vec<_> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        if value.len() > 4 {
            let offset = bytes.len() as u32;
            bytes.append(&mut value);
            value.extend(offset.to_le_bytes());
        }
        value.resize(4, 0);
        directory.extend([tag, 3, values.len() as u16, 0].map(u16::to_le_bytes).concat());
        directory.extend(value);
    }
    let offset = bytes.len() as u32;
    bytes[4..8].copy_from_slice(&offset.to_le_bytes());
    [bytes, directory, vec![0; 4]].concat()
}

fn grey(tags: &[(u16, &[u16])], strip: &[u8]) -> Vec<u8> {
    read_image(file(tiff(tags, strip))).unwrap().into_pixels()
}

const LEVELS: [u8; 6] = [0, 85, 170, 255, 85, 0];

#[test]
fn palettes_of_any_depth_give_their_colours() {
    let palette = [[65535, 0, 0, 0], [0, 65535, 0, 0], [0, 0, 65535, 0]].concat();
    let bytes = tiff(&[(BITS, &[2]), (COLORS, &[3]), (PALETTE, &palette)], &[0x18, 0xe4]);
    let image = Photo::open(file(bytes)).unwrap().rgb(usize::MAX).unwrap();
    let [red, green, blue] = [[255, 0, 0], [0, 255, 0], [0, 0, 255]];
    assert_eq!(image.into_raw(), [red, green, blue, [0; 3], blue, green].concat());

    let negative: Vec<_> = (0..768).map(|i| 257 * (255 - i % 256)).collect();
    let strip = LEVELS.map(|level| 255 - level);
    assert_eq!(grey(&[(BITS, &[8]), (COLORS, &[3]), (PALETTE, &negative)], &strip), LEVELS);
}

#[test]
fn grey_may_have_alpha_or_few_bits() {
    let tags: [(_, &[u16]); 4] = [(BITS, &[8, 8]), (COLORS, &[1]), (CHANNELS, &[2]), (ALPHA, &[2])];
    let strip = [0, 255, 85, 255, 0, 85, 9, 0, 85, 255, 0, 255];
    assert_eq!(grey(&tags, &strip), LEVELS);
    assert_eq!(grey(&[(BITS, &[4]), (COLORS, &[1])], &[0x05, 0xa0, 0xf5, 0x00]), LEVELS);
    assert_eq!(grey(&[(BITS, &[1]), (COLORS, &[0])], &[0x80, 0x60]), [0, 255, 255, 255, 0, 0]);
}

#[test]
fn floats_read_alike_on_any_scale() {
    for (white, shift) in [(1.0, 0.0), (255.0, 0.0), (65535.0, 0.0), (2.0, -1.0)] {
        let values = LEVELS.map(|level| f64::from(level) / 255.0 * white + shift);
        let singles = values.map(|value| (value as f32).to_le_bytes());
        let doubles = values.map(f64::to_le_bytes).concat();
        let rgb = singles.map(|value| value.repeat(3)).concat();
        assert_eq!(
            grey(&[(BITS, &[32]), (COLORS, &[1]), (FORMAT, &[3])], &singles.concat()),
            LEVELS
        );
        assert_eq!(grey(&[(BITS, &[64]), (COLORS, &[1]), (FORMAT, &[3])], &doubles), LEVELS);
        let tags: [(_, &[u16]); 4] =
            [(BITS, &[32; 3]), (COLORS, &[2]), (CHANNELS, &[3]), (FORMAT, &[3; 3])];
        assert_eq!(grey(&tags, &rgb), LEVELS);
    }
}

#[test]
fn no_changed_byte_causes_a_panic() {
    let whole = tiff(&[(BITS, &[2]), (COLORS, &[3]), (PALETTE, &[7; 12])], &[0x18, 0xe4]);
    let mut refused = 0;
    for (at, value) in (0..whole.len()).flat_map(|at| [0, 1, 4, 16, 64].map(|value| (at, value))) {
        let mut bytes = whole.clone();
        bytes[at] = value;
        refused += usize::from(read_image(file(bytes)).is_err());
    }
    assert!(refused > 0);
}
