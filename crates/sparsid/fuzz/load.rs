//! Loads arbitrary bytes as a model, and uses whatever loads.

#![no_main]

use sparsid::{GrayImage, Input, Recognizer};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // With a wrong checksum nothing would ever be decoded.
    let mut bytes = bytes.to_vec();
    if let Some((body, checksum)) = bytes.get_mut(16..).and_then(<[u8]>::split_last_chunk_mut) {
        *checksum = crc32fast::hash(body).to_le_bytes();
    }
    let Ok(model) = Recognizer::from_bytes(&bytes) else {
        return;
    };
    let features = model.info().features;
    let (vector, image) =
        (vec![1.0; features.dim()], GrayImage::from_fn(8, 8, |x, y| (20 * x + y) as u8).unwrap());
    for input in [Input::from(&vector), Input::from(&image)] {
        _ = model.explain(input, 3);
    }
    Recognizer::from_bytes(&model.to_bytes().unwrap()).unwrap();
});
