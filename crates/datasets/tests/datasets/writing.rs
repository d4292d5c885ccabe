use std::fs;

use sparsid_datasets::{write_file, write_new_file};
use tempfile::TempDir;

#[test]
fn a_new_file_replaces_nothing() {
    let folder = TempDir::new().unwrap();
    for (content, name) in [("1", "a.b.jpg"), ("2", "a.b-2.jpg"), ("3", "a.b-3.jpg")] {
        let path = write_new_file(folder.path().join("a.b.jpg"), content).unwrap();
        assert_eq!(path, folder.path().join(name));
        assert_eq!(fs::read_to_string(path).unwrap(), content);
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
}

#[test]
fn a_failure_names_the_file() {
    let folder = TempDir::new().unwrap();
    let error = write_file(folder.path().join("missing/page.html"), "new").unwrap_err();
    assert!(error.to_string().contains("page.html"), "{error}");
}

#[cfg(unix)]
#[test]
fn the_old_content_is_never_written_over_and_links_and_permissions_stay() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = TempDir::new().unwrap();
    let (page, link) = (folder.path().join("page"), folder.path().join("link"));
    write_file(&page, "old").unwrap();
    fs::set_permissions(&page, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("page", &link).unwrap();
    let reader = fs::File::open(&page).unwrap();

    write_file(&link, "new").unwrap();
    assert_eq!(std::io::read_to_string(reader).unwrap(), "old");
    assert_eq!(fs::read_to_string(&page).unwrap(), "new");
    assert_eq!(page.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}
