use proptest::prelude::*;
use sparsid_features::{Error, Gray, Rect};

use crate::{cases, noise};

#[test]
fn turns_are_clockwise_and_padding_is_skipped() {
    let view = Gray::with_stride(&[1, 2, 3, 0, 4, 5, 6], 3, 2, 4).unwrap();
    assert_eq!(view.to_image().pixels(), [1, 2, 3, 4, 5, 6]);
    assert_eq!(view.rotated(1).to_image().pixels(), [4, 1, 5, 2, 6, 3]);
    assert_eq!(view.rotated(2).to_image().pixels(), [6, 5, 4, 3, 2, 1]);
    assert_eq!(view.rotated(-1).to_image().pixels(), [3, 6, 2, 5, 1, 4]);
    assert_eq!(view.mirrored().to_image().pixels(), [3, 2, 1, 6, 5, 4]);
}

#[test]
fn impossible_views_are_errors() {
    let data = [0; 12];
    assert!(matches!(Gray::new(&[], 0, 3), Err(Error::Empty { .. })));
    assert!(matches!(Gray::new(&data, 2, 2), Err(Error::BufferLength { needed: 4, .. })));
    assert!(matches!(Gray::new(&data, 4, 4), Err(Error::BufferLength { needed: 16, .. })));
    assert!(matches!(Gray::new(&data, usize::MAX, 9), Err(Error::BufferLength { .. })));
    assert!(matches!(Gray::with_stride(&data, 4, 2, 3), Err(Error::Stride { .. })));
    let view = Gray::new(&data, 4, 3).unwrap();
    for (x, width) in [(0, 0), (1, 4), (usize::MAX, 2)] {
        assert!(matches!(view.crop(Rect { x, y: 0, width, height: 1 }), Err(Error::Crop { .. })));
    }
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn a_crop_shows_the_pixels_of_the_turned_view(
        image in noise(9), turns in 0..4, [a, b, c, d] in any::<[usize; 4]>(),
    ) {
        let view = image.view().rotated(turns);
        let (x, y) = (a % view.width(), b % view.height());
        let (width, height) = (1 + c % (view.width() - x), 1 + d % (view.height() - y));
        let crop = view.crop(Rect { x, y, width, height }).unwrap().to_image();
        for (i, &pixel) in crop.pixels().iter().enumerate() {
            prop_assert_eq!(pixel, view.get(x + i % width, y + i / width));
        }
    }
}
