//! Writes rendered faces: `cargo run --example render -- FOLDER PEOPLE PHOTOS_EACH`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [folder, people, photos_each] = &arguments[..] else {
        return Err("usage: render FOLDER PEOPLE PHOTOS_EACH".into());
    };
    Ok(sparsid_datasets::Faces::new(people.parse()?, photos_each.parse()?, 0).save(folder)?)
}
