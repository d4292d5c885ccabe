use sparsid_features::cells::{self, CHANNELS, SIDE, Whitening};
use sparsid_features::{Extractor, Gabor, GrayImage};

fn image() -> GrayImage {
    GrayImage::from_fn(64, 64, |x, y| (x * x + 3 * x * y) as u8).unwrap()
}

fn face() -> Vec<f32> {
    Gabor::default().features(image().view()).unwrap()
}

fn close(a: &[f32], b: &[f32]) -> bool {
    a.iter().zip(b).all(|(a, b)| (a - b).abs() < 2e-3)
}

#[test]
fn mirrored_features_are_those_of_the_mirrored_image() {
    let of_mirror = Gabor::default().features(image().view().mirrored()).unwrap();
    assert!(close(&cells::mirrored(&face()), &of_mirror));
    assert!(close(&cells::anonymous(&face()), &cells::anonymous(&of_mirror)));
}

#[test]
fn whitening_is_undone_by_its_inverse_and_treats_both_sides_alike() {
    let whitened = |mut face: Vec<f32>, sign: f32| {
        Whitening::new(sign * 0.5, sign * 0.1, sign * 0.25).apply(&mut face);
        face
    };
    let white = whitened(face(), 1.0);
    assert!(!close(&white, &face()) && close(&whitened(white.clone(), -1.0), &face()));
    assert!(close(&whitened(cells::mirrored(&face()), 1.0), &cells::mirrored(&white)));
}

#[test]
fn row_products_are_those_with_the_shifted_face() {
    let (a, b) = (face(), cells::mirrored(&face()));
    for shift in [(0, 0), (1, 0), (-1, 0), (0, 1), (-2, -3), (12, 0)] {
        let mut moved = vec![0.0; Gabor::DIM];
        cells::shift_onto(&mut moved, &b, shift);
        let rows = a.chunks(SIDE * CHANNELS).zip(moved.chunks(SIDE * CHANNELS));
        let naive: Vec<f32> =
            rows.map(|(a, b)| a.iter().zip(b).map(|(a, b)| a * b).sum()).collect();
        assert!(close(&cells::row_products(&a, &b, shift), &naive), "{shift:?}");
    }
    let mut moved = vec![0.0; Gabor::DIM];
    cells::shift_onto(&mut moved, &a, (1, 2));
    assert_eq!(moved[(2 * SIDE + 1) * CHANNELS], a[0]);
}

#[test]
fn equalising_gives_a_unit_vector_and_keeps_zeros() {
    let (mut face, mut zeros) = (face(), vec![0.0; Gabor::DIM]);
    [&mut face, &mut zeros].into_iter().for_each(|face| cells::equalise(face));
    assert!((face.iter().map(|x| x * x).sum::<f32>() - 1.0).abs() < 1e-4);
    assert!(zeros.iter().chain(&cells::levelled(&zeros)).all(|&x| x == 0.0));
}
