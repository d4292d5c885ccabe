//! One HTTP request, with the user's proxy and certificates.

use std::{
    io::{self, Read},
    sync::Arc,
    time::Duration,
};

use ureq::tls::{Certificate, TlsConfig};
use ureq::{Agent, Proxy};

/// Well above the largest download, which is under 40 MB.
pub const MAX_BYTES: u64 = 100 << 20;
const PATIENCE: Option<Duration> = Some(Duration::from_secs(30));

pub fn download(url: &str, mut progress: impl FnMut(u64, Option<u64>)) -> io::Result<Vec<u8>> {
    let config = Agent::config_builder()
        .tls_config(tls())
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

/// The proxy that ureq takes from the environment for `url`, without its user and password.
pub fn proxy_for(url: &str) -> Option<String> {
    let url = url.parse().ok()?;
    let proxy = Proxy::try_from_env().filter(|proxy| !proxy.is_no_proxy(&url))?;
    Some(format!("{} proxy {}:{}", proxy.protocol(), proxy.host(), proxy.port()))
}
