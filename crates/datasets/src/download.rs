//! One HTTP request, with the user's proxy and certificates.

use std::{
    env,
    io::{self, Read},
    sync::Arc,
    time::Duration,
};

use ureq::http::Uri;
use ureq::tls::{Certificate, TlsConfig};
use ureq::{Agent, Proxy};

/// Well above the largest download, which is under 40 MB.
pub const MAX_BYTES: u64 = 100 << 20;
const PATIENCE: Option<Duration> = Some(Duration::from_secs(30));

pub fn download(url: &str, mut progress: impl FnMut(u64, Option<u64>)) -> io::Result<Vec<u8>> {
    let url: Uri = url.parse().map_err(io::Error::other)?;
    let config = Agent::config_builder()
        .tls_config(tls())
        .proxy(proxy(&url)?)
        .timeout_connect(PATIENCE)
        .timeout_per_read(PATIENCE);
    let response = config.build().new_agent().get(url).call().map_err(ureq::Error::into_io)?;
    let total = response.body().content_length();
    let mut body = response.into_body().into_with_config().limit(MAX_BYTES).reader();
    let mut bytes = Vec::new();
    while body.by_ref().take(1 << 16).read_to_end(&mut bytes)? > 0 {
        progress(bytes.len() as u64, total);
    }
    Ok(bytes)
}

/// Trusts the system's certificates, which a company's proxy needs; and Mozilla's, for a container
/// that has none.
fn tls() -> TlsConfig {
    // ring builds in seconds with the compiler that links Rust, unlike the default provider.
    #[allow(
        deprecated,
        reason = "public files that are checked by digest need no post-quantum TLS"
    )]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let system = rustls_native_certs::load_native_certs().certs;
    let roots = system.iter().chain(webpki_root_certs::TLS_SERVER_ROOT_CERTS);
    let roots = roots.map(|root| Certificate::from_der(root).to_owned());
    TlsConfig::builder().unversioned_rustls_crypto_provider(crypto).root_certs(roots.into()).build()
}

/// The proxy for the address's own scheme comes first, as with curl. ureq would prefer `ALL_PROXY`.
fn proxy(url: &Uri) -> io::Result<Option<Proxy>> {
    if Proxy::try_from_env().is_some_and(|proxy| proxy.is_no_proxy(url)) {
        return Ok(None);
    }
    let mut names = ["https_proxy", "all_proxy", "http_proxy"];
    if url.scheme_str() == Some("http") {
        names.reverse();
    }
    let mut names = names.into_iter().flat_map(|name| [name.to_owned(), name.to_uppercase()]);
    let set = names.find_map(|name| Some((env::var(&name).ok().filter(|v| !v.is_empty())?, name)));
    // The value may hold a password, so the message leaves it out.
    let invalid = |name| io::Error::other(format!("{name} is not the address of a proxy"));
    set.map(|(value, name)| Proxy::new(&value).map_err(|_| invalid(name))).transpose()
}
