use sparsid_features::{GrayImage, Rect};
use sparsid_vision::{Error, Face, Framing, Photo, Point};

/// Where the landmarks belong in a head of 112×112.
const TEMPLATE: [Point; 5] = [[38.3, 51.7], [73.5, 51.5], [56.0, 71.7], [41.5, 92.4], [70.7, 92.2]];

fn face_at(centre: Point, side: f32) -> Face {
    let landmarks =
        TEMPLATE.map(|point| [0, 1].map(|i| centre[i] + (point[i] - 56.0) * side / 112.0));
    Face { centre, size: [side; 2], landmarks, score: 1.0 }
}

#[test]
fn cutting_undoes_a_turn_a_scale_and_a_shift() {
    let pattern = |x: f32, y: f32| 128.0 + 60.0 * (x / 9.0).sin() + 60.0 * (y / 13.0).cos();
    for (angle, scale) in [(0.0f32, 1.0), (0.5, 0.6), (-0.9, 3.7), (3.0, 2.0)] {
        let (sin, cos) = angle.sin_cos();
        let pixel = |x: usize, y: usize| {
            let (x, y) = ((x as f32 - 330.0) / scale, (y as f32 - 310.0) / scale);
            pattern(56.0 + cos * x + sin * y, 56.0 - sin * x + cos * y).round() as u8
        };
        let photo = Photo::from(GrayImage::from_fn(660, 620, pixel).unwrap());
        let landmarks = TEMPLATE.map(|[x, y]| {
            let (x, y) = (scale * (x - 56.0), scale * (y - 56.0));
            [330.0 + cos * x - sin * y, 310.0 + sin * x + cos * y]
        });
        let face = Face { landmarks, ..face_at([330.0, 310.0], 90.0) };
        let framing = Framing::head(112, 112);
        assert!((framing.pitch(&face) / scale - 1.0).abs() < 0.01);
        let cut = framing.cut(&photo, &face).unwrap().to_gray();
        for (i, &level) in cut.pixels().iter().enumerate() {
            let expected = pattern((i % 112) as f32, (i / 112) as f32);
            assert!((f32::from(level) - expected).abs() < 3.0, "{angle}, {scale}, pixel {i}");
        }
    }
}

#[test]
fn a_large_face_is_shrunk_without_aliasing() {
    let stripes = GrayImage::from_fn(1200, 1200, |x, _| (x % 2 * 200) as u8).unwrap();
    let cut = Framing::head(112, 112).cut(&stripes.into(), &face_at([600.0; 2], 1000.0)).unwrap();
    assert!(cut.to_gray().pixels().iter().all(|level| level.abs_diff(100) < 6));
}

#[test]
fn a_face_may_leave_the_photo_but_must_have_a_shape() {
    let photo = Photo::from_rgb(&[200, 100, 0].repeat(30 * 20), 30, 20).unwrap();
    let framing = Framing::inner_face(64, 64);
    for centre in [[0.0, 0.0], [-900.0, 10.0], [900.0, 900.0]] {
        let cut = framing.cut(&photo, &face_at(centre, 300.0)).unwrap();
        assert_eq!(cut.to_gray().pixels(), [119; 64 * 64]);
    }
    for side in [0.0, f32::NAN] {
        assert!(matches!(framing.cut(&photo, &face_at([9.0; 2], side)), Err(Error::Landmarks)));
    }
    assert!(matches!(Photo::from_rgb(&[0; 8], 2, 2), Err(Error::BufferLength { .. })));
}

#[test]
fn large_and_central_faces_are_prominent() {
    let (size, subject) = ((1000, 800), face_at([500.0, 400.0], 200.0));
    assert!(!face_at([500.0, 400.0], 120.0).rivals(&subject, size));
    assert!(!face_at([900.0, 150.0], 200.0).rivals(&subject, size));
    assert!(face_at([650.0, 400.0], 190.0).rivals(&face_at([350.0, 400.0], 200.0), size));
}

#[test]
fn boxes_scale_with_the_photo_and_stay_inside_it() {
    let face = face_at([9.5, 49.5], 40.0).rescaled((100, 100), (400, 400));
    assert_eq!(face.rect((400, 400)), Rect { x: 0, y: 120, width: 120, height: 160 });
}

#[test]
fn the_nose_keeps_its_place_under_any_affine_map() {
    let landmarks = [[30.0, 40.0], [70.0, 40.0], [62.0, 60.0], [35.0, 80.0], [65.0, 80.0]];
    for [a, b, c, d] in [[1.0, 0.0, 0.0, 1.0], [0.5, 0.3, -0.2, 1.4], [0.0, -2.0, 2.0, 0.0]] {
        let landmarks = landmarks.map(|[x, y]: [f32; 2]| [a * x + b * y + 9.0, c * x + d * y]);
        let face = Face { centre: [0.0; 2], size: [1.0; 2], landmarks, score: 1.0 };
        assert!((face.nose_angle().tan() - 0.3).abs() < 1e-5);
    }
}

#[test]
fn planes_of_any_subsampling_give_their_colour() {
    // BT.601's pure red, green and blue, and their greys by JPEG's weights.
    for ([y, u, v], grey) in [([81, 90, 240], 76), ([145, 54, 34], 149), ([41, 240, 110], 29)] {
        for colours in [15, 9, 6] {
            let planes: [&[u8]; 3] = [&[y; 15], &vec![u; colours], &vec![v; colours]];
            let photo = sparsid_vision::Yuv { planes, size: (5, 3), full_range: false }.to_photo();
            assert!(
                photo.unwrap().to_gray().pixels().iter().all(|level| level.abs_diff(grey) <= 1)
            );
        }
    }
    let short = sparsid_vision::Yuv {
        planes: [&[0; 15], &[0; 5], &[0; 5]],
        size: (5, 3),
        full_range: true,
    };
    assert!(short.to_photo().is_err());
}
