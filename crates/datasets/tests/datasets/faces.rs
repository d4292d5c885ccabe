use sparsid_datasets::{Dataset, Faces, Folder};

#[test]
fn a_picture_depends_on_its_seed_person_and_number_alone() {
    let picture = Faces::new(2, 3, 5).image(4).unwrap();
    assert_eq!(picture, Faces::new(50, 1, 5).render(1, 1));
    for (seed, person, photo) in [(6, 1, 1), (5, 0, 1), (5, 1, 0)] {
        assert_ne!(picture, Faces::new(2, 3, seed).render(person, photo));
    }
}

#[test]
fn a_saved_set_reads_back_the_same() {
    let (faces, root) = (Faces::new(11, 2, 0), tempfile::tempdir().unwrap());
    faces.save(&root).unwrap();
    let folder = Folder::open(&root).unwrap();
    assert_eq!(folder.labels(), faces.labels());
    assert!((0..22).all(|i| folder.image(i).unwrap() == faces.image(i).unwrap()));
}

/// The fixtures may have been rendered on another kind of CPU.
#[test]
fn the_fixtures_are_what_the_renderer_draws() {
    let stored =
        Folder::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/faces")).unwrap();
    let faces = Faces::new(5, 6, 0);
    assert_eq!(stored.labels(), faces.labels());
    assert!((0..30).all(|i| stored.image(i).unwrap() == faces.image(i).unwrap()));
}
