//! Every download here comes from a server on the loopback interface.

use std::{
    fs,
    io::{BufRead, BufReader, Cursor, Write},
    net::TcpListener,
    path::PathBuf,
    thread,
};

use sparsid_datasets::{Asset, Cache, Dataset, Folder};
use tempfile::TempDir;
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::real_data;

fn response(status: &str, length: usize, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\n\r\n").as_bytes(), body].concat()
}

fn ok(body: &[u8]) -> Vec<u8> {
    response("200 OK", body.len(), body)
}

/// Fetches from a server that answers one request with `response`.
fn fetch(asset: Asset, folder: &TempDir, response: Vec<u8>) -> Result<PathBuf, String> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mirror = Some(format!("http://{}/", listener.local_addr().unwrap()));
    thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        stream.write_all(&response).unwrap();
    });
    let cache = Cache { folder: folder.path().into(), mirror };
    cache.fetch(&asset, |_, _| ()).map_err(|error| error.to_string())
}

fn zipped(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(&bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn a_failed_download_names_its_cause_and_leaves_nothing() {
    let other_faces = zipped([("s1/1.pgm".into(), b"P5 1 1 255 x".into())]);
    for (asset, response, cause) in [
        (Asset::ATT, response("404 Not Found", 0, b""), "404"),
        (Asset::ATT, response("200 OK", 900, b"cut short"), "att_faces.zip"),
        (Asset::ATT, ok(b"<html>Please log in</html>"), "att_faces.zip"),
        (Asset::ATT, ok(&other_faces), "digest"),
        (Asset::YUNET, ok(b"another network"), "digest"),
        (Asset::SFACE, ok(b"another network"), "digest"),
    ] {
        let folder = TempDir::new().unwrap();
        let error = fetch(asset, &folder, response).unwrap_err();
        assert!(error.contains(cause), "{error}");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }
}

#[test]
#[ignore = "needs SPARSID_DATA"]
fn att_is_fetched_once_and_mended_when_damaged() {
    let source = Folder::open(real_data("att")).unwrap();
    let archive = zipped(source.paths().iter().rev().map(|path| {
        let name = path.strip_prefix(real_data("")).unwrap().to_str().unwrap();
        (name.to_owned(), fs::read(path).unwrap())
    }));
    let folder = TempDir::new().unwrap();
    let att = fetch(Asset::ATT, &folder, ok(&archive)).unwrap();
    assert_eq!(Folder::open(&att).unwrap().labels(), source.labels());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    assert_eq!(fetch(Asset::ATT, &folder, ok(b"never asked for")).unwrap(), att);

    fs::remove_dir_all(att.join("s7")).unwrap();
    fs::write(att.join("notes.txt"), "mine").unwrap();
    fetch(Asset::ATT, &folder, ok(&archive)).unwrap();
    assert_eq!(Folder::open(&att).unwrap().len(), 400);
    assert!(att.join("notes.txt").exists());
}
