//! Every download here comes from a server on the loopback interface.

use std::{
    env, fs,
    io::{BufRead, BufReader, Cursor, Read, Write},
    net::{TcpListener, TcpStream},
    path::PathBuf,
    process::Command,
    sync::{Arc, mpsc},
    thread,
};

use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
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
        assert!(error.contains(cause) && error.contains("SPARSID_MIRROR"), "{error}");
        assert_eq!(error.contains("SPARSID_MODELS"), asset != Asset::ATT, "{error}");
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

/// A server for one connection. It gives its address, and then what `serve` returns.
fn server<T: Send + 'static>(
    serve: impl FnOnce(TcpStream) -> T + Send + 'static,
) -> (String, mpsc::Receiver<T>) {
    let (listener, (sender, receiver)) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || sender.send(serve(listener.accept().unwrap().0)));
    (address, receiver)
}

fn first_bytes(mut stream: TcpStream) -> u8 {
    let mut first = [0];
    stream.read_exact(&mut first).unwrap();
    first[0]
}

/// The error of a fetch from `mirror` with these variables. They are shared by a process's threads,
/// so `test` is run again in a process of its own, where it must first call `fetch_if_child`.
fn error_with(test: &str, mirror: &str, variables: &[(&str, &str)]) -> String {
    let mut child = Command::new(env::current_exe().unwrap());
    for name in ["all_proxy", "http_proxy", "https_proxy", "no_proxy", "ssl_cert_file"] {
        child.env_remove(name).env_remove(name.to_uppercase());
    }
    child.args([test, "--include-ignored", "--nocapture"]).env("MIRROR_OF_TEST", mirror);
    String::from_utf8(child.envs(variables.iter().copied()).output().unwrap().stderr).unwrap()
}

fn fetch_if_child() {
    if let Ok(mirror) = env::var("MIRROR_OF_TEST") {
        let folder = TempDir::new().unwrap().path().to_owned();
        eprintln!("{:?}", Cache { folder, mirror: Some(mirror) }.fetch(&Asset::YUNET, |_, _| ()));
        std::process::exit(0);
    }
}

#[test]
fn the_first_valid_proxy_is_used_whatever_the_scheme() {
    fetch_if_child();
    // Which of the mirror, the HTTP proxy and the SOCKS proxy is reached, and with what first byte.
    let reached = |names: &[&str]| {
        let servers = [(); 3].map(|()| server(first_bytes));
        let [mirror, http, socks] = [("https", 0), ("http", 1), ("socks5", 2)]
            .map(|(scheme, i)| format!("{scheme}://{}", servers[i].0));
        let all = [
            ("HTTPS_PROXY", &*http),
            ("all_proxy", &socks),
            ("HTTP_PROXY", &http),
            ("NO_PROXY", "127.0.0.1"),
            ("no_proxy", "127.0.0.0/8"),
            ("https_proxy", "a b"),
        ];
        let variables: Vec<_> = all.into_iter().filter(|(name, _)| names.contains(name)).collect();
        error_with("the_first_valid_proxy", &mirror, &variables);
        servers.map(|(_, heard)| heard.recv_timeout(std::time::Duration::from_millis(100)).ok())
    };
    let (tls, connect, socks5) = (Some(22), Some(b'C'), Some(5));
    assert_eq!(reached(&["HTTPS_PROXY", "all_proxy"]), [None, None, socks5]);
    assert_eq!(reached(&["HTTPS_PROXY"]), [None, connect, None]);
    assert_eq!(reached(&["HTTP_PROXY"]), [None, connect, None]);
    assert_eq!(reached(&["all_proxy"]), [None, None, socks5]);
    assert_eq!(reached(&["HTTPS_PROXY", "NO_PROXY"]), [tls, None, None]);
    // A range of addresses is not understood, and a value that is no address is passed over.
    assert_eq!(reached(&["HTTPS_PROXY", "no_proxy"]), [None, connect, None]);
    assert_eq!(reached(&["https_proxy"]), [tls, None, None]);
}

#[test]
fn a_failed_download_names_its_proxy_without_the_password() {
    fetch_if_child();
    let error = |reply: Vec<u8>, exempt: &str| {
        // One server stands for the proxy and for the mirror.
        let (address, _) = server(move |mut stream| {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            stream.write_all(&reply)
        });
        let proxy = format!("http://ada:secret@{address}");
        let variables = [("HTTPS_PROXY", &*proxy), ("NO_PROXY", exempt)];
        let error = error_with("names_its_proxy", &format!("http://{address}"), &variables);
        assert!(!error.contains("secret"), "{error}");
        error.replace(&address, "ADDRESS")
    };
    for (reply, cause) in [(response("407 Log In", 0, b""), "407"), (ok(b"Log in"), "digest")] {
        let error = error(reply, "");
        assert!(error.contains(cause) && error.contains("HTTP proxy ADDRESS"), "{error}");
    }
    let direct = error(ok(b"another network"), "127.0.0.1");
    assert!(direct.contains("digest") && !direct.contains("proxy"), "{direct}");
}

#[test]
#[ignore = "needs the openssl command"]
fn the_systems_certificates_are_trusted_and_no_others() {
    fetch_if_child();
    let folder = TempDir::new().unwrap();
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out certificate \
        -subj /CN=mirror -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    let made = Command::new("openssl").args(request.split(' ')).current_dir(&folder).output();
    assert!(made.unwrap().status.success());
    let [certificate, key] = ["certificate", "key"].map(|name| folder.path().join(name));
    let error = |variables: &[(&str, &str)]| {
        let chain = vec![CertificateDer::from_pem_file(&certificate).unwrap()];
        #[allow(deprecated, reason = "it picks ring, the only provider that is built")]
        let config = rustls::ServerConfig::builder().with_no_client_auth();
        let config = config.with_single_cert(chain, PrivateKeyDer::from_pem_file(&key).unwrap());
        let connection = rustls::ServerConnection::new(Arc::new(config.unwrap())).unwrap();
        let (address, _) = server(|stream| {
            let mut stream = rustls::StreamOwned::new(connection, stream);
            BufReader::new(&mut stream).lines().map_while(Result::ok).find(String::is_empty);
            stream.write_all(&ok(b"another network"))
        });
        error_with("the_systems_certificates", &format!("https://{address}"), variables)
    };
    assert!(error(&[]).contains("UnknownIssuer"), "{}", error(&[]));
    assert!(error(&[("SSL_CERT_FILE", certificate.to_str().unwrap())]).contains("digest"));
}
