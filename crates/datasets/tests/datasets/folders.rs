use std::{fs, path::Path};

use sparsid_datasets::{Dataset, Folder, Split, Warning};
use tempfile::TempDir;

use crate::real_data;

const PGM: &[u8] = b"P5 2 1 255 ab";

fn put(root: &Path, file: &str, content: &[u8]) {
    let path = root.join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

fn photos(files: &[&str]) -> TempDir {
    let root = TempDir::new().unwrap();
    files.iter().for_each(|file| put(root.path(), file, PGM));
    root
}

fn assert_samples(root: &TempDir, expected: &[(&str, &str)]) -> Folder {
    let folder = Folder::open(root).unwrap();
    let found = folder.paths().iter().enumerate();
    let found = found.map(|(i, path)| (folder.labels().name_of(i), path.clone()));
    let expected = expected.iter().map(|&(name, file)| (name, root.path().join(file)));
    assert_eq!(found.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    folder
}

#[test]
fn people_and_photos_are_in_natural_order() {
    let root = photos(&["s10/1.pgm", "s9/10.pgm", "s9/9.pgm"]);
    assert_samples(&root, &[("s9", "s9/9.pgm"), ("s9", "s9/10.pgm"), ("s10", "s10/1.pgm")]);
}

#[test]
fn clutter_is_skipped_and_odd_photos_are_kept() {
    let kept = [
        ("ada", "ada/2024/trip/a b.PGM"),
        ("ada", "ada/no-extension"),
        ("ada", "ada/renamed.txt"),
        ("Jos\u{e9} M", "Jose\u{301} M/1.pgm"),
    ];
    let root = photos(&kept.map(|(_, file)| file));
    for file in ["ada/._x.jpg", "__MACOSX/ada/1.pgm", ".git/1.pgm", "ada/@eaDir/thumb.pgm"] {
        put(root.path(), file, PGM);
    }
    for file in [".DS_Store", "README", "ada/Thumbs.db", "ada/notes.txt"] {
        put(root.path(), file, b"BMI and other notes on these people, in plain text");
    }
    assert_eq!(assert_samples(&root, &kept).warnings(), []);
}

#[test]
fn a_damaged_photo_is_listed_and_named_when_read() {
    let root = photos(&["ada/1.pgm"]);
    put(root.path(), "ada/2.JPG", b"");
    let error = Folder::open(&root).unwrap().image(1).unwrap_err();
    assert!(error.to_string().contains("2.JPG"), "{error}");
}

#[test]
fn what_is_left_out_is_reported() {
    let root = photos(&["ada/1.pgm", "cover.pgm"]);
    put(root.path(), "bob/README", b"soon");
    let folder = assert_samples(&root, &[("ada", "ada/1.pgm")]);
    let at = |name| root.path().join(name);
    assert_eq!(folder.warnings(), [Warning::Stray(at("cover.pgm")), Warning::NoPhotos(at("bob"))]);

    let root = photos(&["unzipped/ada/1.pgm", "unzipped/bob/1.pgm"]);
    let warning = Warning::Wrapper(root.path().join("unzipped"));
    assert_eq!(Folder::open(&root).unwrap().warnings(), [warning]);
}

#[test]
fn folders_without_people_are_errors() {
    let error = |files| Folder::open(photos(files)).unwrap_err().to_string();
    assert!(error(&[]).contains("no photos"));
    assert!(error(&["1.pgm", "2.pgm"]).contains("one sub-folder"));
    assert!(Folder::open("missing").unwrap_err().to_string().starts_with("missing: "));
}

#[test]
fn parts_of_a_data_set_are_not_people() {
    let error = |files| Folder::open(photos(files)).unwrap_err().to_string();
    assert!(error(&["test/ada/1.pgm", "train/ada/1.pgm"]).ends_with("train"));
    assert!(error(&["Train_set/ada/1.pgm", "val/1.pgm"]).contains("parts of a data set"));
    assert!(Folder::open(photos(&["Val/test/1.pgm", "ada/train/1.pgm"])).is_ok());
}

#[cfg(target_os = "linux")]
#[test]
fn names_that_are_not_utf8_stay_apart() {
    use std::os::unix::ffi::OsStrExt;
    let root = photos(&["a/1.pgm", "b/1.pgm"]);
    for (from, to) in [("a", b"Ren\xe8"), ("b", b"Ren\xe9")] {
        let to = std::ffi::OsStr::from_bytes(to);
        fs::rename(root.path().join(from), root.path().join(to)).unwrap();
    }
    assert_eq!(Folder::open(&root).unwrap().labels().names(), [r"Ren\xe8", r"Ren\xe9"]);
}

#[cfg(unix)]
#[test]
fn links_are_followed_but_never_mix_people_up() {
    let (root, elsewhere) = (photos(&["ada/1.pgm", "bob/1.pgm"]), photos(&["1.pgm"]));
    let link = |target: &Path, name| std::os::unix::fs::symlink(target, root.path().join(name));
    for (target, name) in [(".", "ada/self"), ("../..", "ada/up"), ("../bob", "ada/friend")] {
        link(target.as_ref(), name).unwrap();
    }
    link("gone".as_ref(), "dan").unwrap();
    link(elsewhere.path(), "cy").unwrap();
    let expected = [("ada", "ada/1.pgm"), ("bob", "bob/1.pgm"), ("cy", "cy/1.pgm")];
    let folder = assert_samples(&root, &expected);
    assert_eq!(folder.warnings(), [Warning::BrokenLink(root.path().join("dan"))]);
}

#[test]
fn flat_sets_are_labelled_by_file_name() {
    let ar = [("m-001", "M-001-01.bmp"), ("m-001", "m-001-26.pgm"), ("w-050", "w-050-02.pgm")];
    assert_samples(&photos(&ar.map(|(_, file)| file)), &ar);
    let yale = [("subject01", "subject01.sad"), ("subject02", "subject02.wink")];
    assert_samples(&photos(&yale.map(|(_, file)| file)), &yale);
}

#[test]
#[ignore = "needs SPARSID_DATA"]
fn att_has_forty_people_of_ten_photos() {
    let att = Folder::open(real_data("att")).unwrap();
    assert_eq!((att.len(), att.labels().names().len(), att.warnings()), (400, 40, &[][..]));
    assert!(att.paths()[99].ends_with("s10/10.pgm"));
    let image = att.image(0).unwrap();
    assert_eq!((image.width(), image.height()), (92, 112));
}

#[test]
#[ignore = "needs SPARSID_DATA"]
fn yale_b_is_in_the_order_of_its_capture_log() {
    let yale = Folder::open(real_data("yaleb")).unwrap();
    assert_eq!((yale.len(), yale.labels().names().len()), (2414, 38));
    let log = fs::read_to_string(real_data("yaleb/yaleB39/yaleB39_P00.info")).unwrap();
    let last = yale.paths()[2414 - 64..].iter().map(|path| path.file_name().unwrap());
    assert_eq!(last.collect::<Vec<_>>(), log.lines().skip(1).collect::<Vec<_>>());
    assert_eq!(Split::Random(0.5).apply(yale.labels().ids(), 0).unwrap().train.len(), 1209);
}
