use std::{env, path::PathBuf};

use sparsid_datasets::read_image;
use sparsid_features::{GrayImage, Rect};
use sparsid_vision::{Detector, Embedder, Face, Feed, Levels, Network, Photo, Point, Threads};

pub fn path(variable: &str) -> PathBuf {
    env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set")).into()
}

pub fn yunet() -> Network {
    let file = path("SPARSID_MODELS").join("face_detection_yunet_2023mar.onnx");
    Network::open(file, &Threads::new(2)).unwrap()
}

pub fn sface() -> Network {
    let file = path("SPARSID_MODELS").join("face_recognition_sface_2021dec_int8bq.onnx");
    Network::open(file, &Threads::new(2)).unwrap()
}

fn portrait(name: &str) -> GrayImage {
    read_image(path("SPARSID_DATA").join(format!("lfw/{name}/{name}_0001.jpg"))).unwrap()
}

fn largest_gap(face: &Face, landmarks: &[Point]) -> f32 {
    let gaps = face.landmarks.iter().zip(landmarks).map(|(a, b)| (a[0] - b[0]).hypot(a[1] - b[1]));
    gaps.max_by(f32::total_cmp).unwrap()
}

#[test]
fn other_files_are_refused_by_name() {
    for file in ["Cargo.toml", "no-such.onnx"] {
        let error = Network::open(file, &Threads::new(1)).unwrap_err();
        assert!(error.to_string().starts_with(file), "{error}");
    }
}

#[test]
fn a_layer_that_plans_lack_needs_the_interpreter() {
    // A graph of one node, `out = Neg(in)`.
    let file =
        b"\x3a\x1d\x0a\x0e\x0a\x02in\x12\x03out\x22\x03Neg\x5a\x04\x0a\x02in\x62\x05\x0a\x03out";
    let error = Network::from_bytes(file.into(), "neg.onnx", &Threads::new(1)).err();
    assert_eq!(error.is_none(), cfg!(feature = "any-network"), "{error:?}");
    assert!(error.is_none_or(|error| error.to_string().contains("\"Neg out\" needs a build")));
}

#[test]
#[ignore = "needs SPARSID_DATA and SPARSID_MODELS"]
fn landmarks_match_opencv() {
    let detector = Detector::new(yunet()).unwrap();
    let file = sparsid_datasets::Photo::open(path("SPARSID_DATA").join("images/pillow/hopper.png"));
    let colour = file.unwrap().rgb(usize::MAX).unwrap();
    // From FaceDetectorYN in OpenCV 5.1, at each photo's own size.
    let cases = [
        (
            Photo::from_rgb(&colour, 128, 128).unwrap(),
            [52.09, 44.6, 72.14, 44.09, 63.35, 54.49, 55.43, 62.03, 73.38, 62.24],
        ),
        (
            portrait("Alejandro_Toledo").into(),
            [103.93, 112.97, 151.59, 110.58, 129.45, 137.65, 111.94, 161.03, 149.94, 158.05],
        ),
    ];
    for (photo, expected) in cases {
        let faces = detector.single_pass(&photo, photo.size().0).unwrap();
        assert_eq!(faces.len(), 1);
        assert!(largest_gap(&faces[0], expected.as_chunks().0) < 0.05, "{faces:?}");
    }
}

#[test]
#[ignore = "needs SPARSID_DATA and SPARSID_MODELS"]
fn a_face_is_found_at_any_size_and_crop() {
    let (detector, image) = (Detector::new(yunet()).unwrap(), portrait("Amelie_Mauresmo"));
    let expected = detector.faces(&image.view().into()).unwrap()[0];
    for (inset, side) in [(0, 80), (0, 2000), (55, 1400), (55, 70)] {
        let len = 250 - 2 * inset;
        let crop = image.view().crop(Rect { x: inset, y: inset, width: len, height: len }).unwrap();
        let photo = Photo::from(crop.resized(side, side).unwrap());
        for faces in [detector.faces(&photo).unwrap(), detector.subjects(&photo).unwrap()] {
            assert_eq!(faces.len(), 1, "{inset}, {side}");
            let expected = expected.landmarks.map(|point| point.map(|at| at - inset as f32));
            let gap = largest_gap(&faces[0].rescaled((side, side), (len, len)), &expected);
            assert!(gap < 10.0, "{inset}, {side}: {gap}");
        }
    }
}

#[test]
#[ignore = "needs SPARSID_DATA and SPARSID_MODELS"]
fn a_group_is_ranked_and_a_blank_has_no_face() {
    let detector = Detector::new(yunet()).unwrap();
    let group = |places: &[(usize, usize, usize)]| {
        let mut pixels = vec![90; 2000 * 1500];
        for &(x, y, side) in places {
            let face = portrait("Angelina_Jolie").view().resized(side, side).unwrap();
            for (row, levels) in face.pixels().chunks(side).enumerate() {
                pixels[(y + row) * 2000 + x..][..side].copy_from_slice(levels);
            }
        }
        Photo::from(GrayImage::new(pixels, 2000, 1500).unwrap())
    };
    let columns =
        |faces: Vec<Face>| -> Vec<_> { faces.iter().map(|f| f.centre[0] as u32 / 500).collect() };
    let uneven = group(&[(20, 20, 220), (1500, 900, 450), (500, 300, 900)]);
    assert_eq!(columns(detector.faces(&uneven).unwrap()), [1, 3, 0]);
    assert_eq!(columns(detector.subjects(&uneven).unwrap()), [1]);
    assert_eq!(columns(detector.subjects(&group(&[(20, 20, 130)])).unwrap()), [0]);
    let pair = group(&[(350, 450, 600), (1050, 450, 600)]);
    assert_eq!(detector.subjects(&pair).unwrap().len(), 2);
    assert_eq!(detector.faces(&group(&[])).unwrap(), []);
    for (width, height) in [(1, 1), (5000, 1)] {
        let sliver = GrayImage::from_fn(width, height, |x, _| x as u8).unwrap();
        assert_eq!(detector.faces(&sliver.into()).unwrap(), []);
    }
}

#[test]
#[ignore = "needs SPARSID_MODELS"]
fn embeddings_match_opencv() {
    let pixel =
        |i: usize| [i % 112 + i / 112, 2 * (i / 112), (i % 112) * (i / 112)].map(|v| v as u8);
    let pixels: Vec<_> = (0..112 * 112).flat_map(pixel).collect();
    let photo = Photo::from_rgb(&pixels, 112, 112).unwrap();
    let vector = Embedder::new(sface()).unwrap().embed(&photo).unwrap();
    // From FaceRecognizerSF in OpenCV 5.1, in floats; in ten-thousandths.
    let expected: [i16; 128] = [
        -687, -160, 735, -3, 2526, -143, 1200, -1487, -519, 699, -71, 2324, 806, -1299, 178, -187,
        -7, 742, -2302, -206, -1293, 171, -248, 213, -167, -43, -278, -547, -896, -220, 924, 1462,
        1159, 862, 537, 227, 1119, -135, -726, 469, -157, -332, 1021, 601, 608, 41, -1409, -461,
        -198, -868, -650, 183, -898, -689, -636, -233, -28, -374, -2147, -26, 106, 1367, -164,
        -832, 1206, -655, -482, 180, 1444, -239, 30, 443, -162, -143, -48, -147, -823, -59, -1649,
        275, 934, 445, -1664, 1113, -135, 358, -471, -439, 333, -987, 509, 231, 1451, 426, -1599,
        769, 87, 912, 367, 791, 898, -821, 330, -928, 318, 1169, 2471, 240, -857, 142, 711, 442,
        -834, -681, 1560, 1226, 873, -845, -283, 1073, -432, 55, -274, 1727, -155, -2151, -198,
        348,
    ];
    assert_eq!(vector.len(), 128);
    let cosine: f32 = vector.iter().zip(expected).map(|(a, b)| a * f32::from(b) / 1e4).sum();
    assert!(cosine > 0.99, "{cosine}");
}

#[test]
#[ignore = "needs SPARSID_MODELS"]
fn sface_is_refused_if_its_input_is_scaled_twice() {
    let check = |levels| {
        let embedder = Embedder::with_feed(sface(), Feed { levels, ..Feed::default() }).unwrap();
        embedder.check_tells_apart().map_err(|error| error.to_string())
    };
    assert_eq!([check(Levels::Auto), check(Levels::Bytes)], [Ok(()), Ok(())]);
    for levels in [Levels::Signed, Levels::Unit] {
        assert!(check(levels).unwrap_err().contains("nearly the same"));
    }
}

#[test]
#[ignore = "needs SPARSID_MODELS"]
fn a_network_of_the_wrong_kind_is_refused() {
    assert!(Detector::new(sface()).unwrap_err().to_string().contains("not the YuNet"));
    assert!(Embedder::new(yunet()).unwrap_err().to_string().contains("not a face-embedding"));
}

#[test]
fn any_number_of_jobs_may_come_from_another_pool() {
    use rayon::prelude::*;
    let (threads, other) = (Threads::new(1), rayon::ThreadPoolBuilder::new().num_threads(1));
    let job = |i: usize| threads.run(|| i);
    let jobs = || (0..2000).into_par_iter().with_max_len(1).map(job).sum::<usize>();
    assert_eq!(other.stack_size(128 << 10).build().unwrap().install(jobs), 1000 * 1999);
}
