//! One HTTP request, within elfutils' limits on time and size.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

use super::error::FetchError;
use crate::model::diagnostic::Diagnostics;
use crate::model::servers::Servers;
use crate::util::limits;

/// A server that sends less than this within the time-out is too slow.
const LEAST_BYTES: u64 = 100 << 10;
const REDIRECTS: u32 = 30;

pub struct Client {
    agent: Agent,
    servers: Servers,
    diagnostics: Diagnostics,
    /// For debuginfod servers alone.
    headers: Vec<(String, String)>,
}

impl Client {
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but needs no CMake and builds in half the time"
    )]
    pub fn new(servers: &Servers, diagnostics: &Diagnostics) -> Self {
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("symbolize/", env!("CARGO_PKG_VERSION")))
            .max_redirects(REDIRECTS)
            .timeout_resolve(servers.timeout)
            .timeout_connect(servers.timeout)
            .timeout_recv_response(servers.timeout)
            .timeout_per_read(servers.timeout)
            .timeout_per_write(servers.timeout)
            .timeout_global(servers.most_time);
        let text = servers
            .headers_file
            .iter()
            .filter_map(|path| fs::read_to_string(path).ok())
            .collect::<String>();
        let pairs = text.lines().filter_map(|line| line.split_once(':'));
        let mut headers: Vec<_> =
            pairs.map(|(name, value)| (name.trim().into(), value.trim().into())).collect();
        headers.extend(
            servers.most_bytes.map(|most| ("X-DEBUGINFOD-MAXSIZE".into(), most.to_string())),
        );
        Self {
            agent: config.build().into(),
            servers: servers.clone(),
            diagnostics: diagnostics.clone(),
            headers,
        }
    }

    /// `target` is what progress is reported for.
    pub fn get(
        &self,
        url: &str,
        is_debuginfod: bool,
        out: &mut File,
        target: &Path,
    ) -> Result<(), FetchError> {
        let start = Instant::now();
        if let Some(path) = url.strip_prefix("file://") {
            return self.copy(
                File::open(path).map_err(|_| FetchError::Missing)?,
                None,
                (out, target),
                start,
            );
        }
        let headers = self.headers.iter().filter(|_| is_debuginfod);
        let mut request =
            headers.fold(self.agent.get(url), |it, (name, value)| it.header(name, value));
        if url.starts_with("http:") && self.servers.has_no_http_proxy {
            request = request.config().proxy(None).build();
        }
        let body = request.call()?.into_body();
        let total = body.content_length();
        self.copy(body.into_reader(), total, (out, target), start)
    }

    fn copy(
        &self,
        mut body: impl Read,
        total: Option<u64>,
        (out, target): (&mut File, &Path),
        start: Instant,
    ) -> Result<(), FetchError> {
        let most = self.servers.most_bytes.unwrap_or(u64::MAX).min(limits::INFLATED_BYTES);
        let (mut buffer, mut bytes, mut window) = (vec![0; 64 << 10], 0, (start, 0));
        loop {
            if total.unwrap_or(0).max(bytes) > most {
                return Err(FetchError::TooLarge { limit: most });
            }
            let count = body.read(&mut buffer).map_err(ureq::Error::from)?;
            out.write_all(&buffer[..count])
                .map_err(|error| FetchError::Unwritable { path: target.into(), error })?;
            bytes += count as u64;
            if count == 0 {
                return Ok(());
            } else if bytes - window.1 >= LEAST_BYTES {
                window = (Instant::now(), bytes);
                self.diagnostics.downloaded(target, bytes, total);
            } else if self.servers.timeout.is_some_and(|it| window.0.elapsed() > it)
                && total != Some(bytes)
            {
                return Err(FetchError::TooSlow);
            }
        }
    }
}
