//! One download, through its redirects, within elfutils' limits on time and size.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Instant;

use bstr::ByteSlice;
use ureq::http::header::{
    ACCEPT_ENCODING, AUTHORIZATION, CONTENT_ENCODING, LOCATION, PROXY_AUTHORIZATION,
};
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Response};
use ureq::{Agent, Body};

use super::error::FetchError;
use super::url::Url;
use super::{connection, proxy};
use crate::model::diagnostic::Diagnostics;
use crate::model::servers::Servers;
use crate::util::compression::Compression;
use crate::util::encoding::open_text;
use crate::util::limits;

/// A server that sends less than this within the time-out is too slow.
const LEAST_BYTES: u64 = 100 << 10;
const REDIRECTS: u32 = 30;

pub struct Client {
    agent: Agent,
    servers: Servers,
    diagnostics: Diagnostics,
    /// For debuginfod servers alone.
    headers: HeaderMap,
}

impl Client {
    pub fn new(servers: &Servers, diagnostics: &Diagnostics) -> Self {
        let config = Agent::config_builder()
            .user_agent(concat!("symbolize/", env!("CARGO_PKG_VERSION")))
            // The headers and the proxy are chosen anew after each redirect, which ureq would not do.
            .max_redirects(0)
            .proxy(None)
            .timeout_resolve(servers.timeout)
            .timeout_connect(servers.timeout)
            .timeout_recv_response(servers.timeout)
            .timeout_per_read(servers.timeout)
            .timeout_per_write(servers.timeout);
        let mut headers = servers
            .headers_file
            .as_ref()
            .map(|it| read_headers(it, diagnostics))
            .unwrap_or_default();
        if let Some(most) = servers.most_bytes {
            headers.insert("x-debuginfod-maxsize", most.into());
        }
        Self {
            agent: connection::agent(config.build()),
            servers: servers.clone(),
            diagnostics: diagnostics.clone(),
            headers,
        }
    }

    /// `target` is what progress is reported for.
    pub fn get(
        &self,
        url: &Url,
        is_debuginfod: bool,
        out: &mut File,
        target: &Path,
    ) -> Result<(), FetchError> {
        let start = Instant::now();
        if let Some(path) = url.file() {
            if path.is_file()
                && let Ok(file) = File::open(path)
            {
                return self.copy(file, out, target);
            }
            return Err(FetchError::Missing);
        }
        let response = self.follow(url, is_debuginfod, start)?;
        let encoding = response.headers().get(CONTENT_ENCODING).map(HeaderValue::as_bytes);
        let compression = match &encoding.unwrap_or_default().to_ascii_lowercase()[..] {
            b"" | b"identity" => None,
            b"gzip" | b"x-gzip" => Some(Compression::Gzip),
            b"zstd" => Some(Compression::Zstd),
            _ => return Err(FetchError::WrongEncoding),
        };
        let total = response.body().content_length();
        let body = response.into_body().into_reader();
        let mut body = Arriving {
            body,
            client: self,
            target,
            total,
            bytes: 0,
            window: (start, 0),
            failure: None,
        };
        let outcome = match compression {
            None => self.copy(&mut body, out, target),
            Some(compression) => match compression.decoder(&mut body) {
                Ok(decoded) => self.copy(decoded, out, target),
                Err(_) => Err(FetchError::WrongEncoding),
            },
        };
        body.failure.map_or(outcome, Err)
    }

    fn follow(
        &self,
        named: &Url,
        is_debuginfod: bool,
        start: Instant,
    ) -> Result<Response<Body>, FetchError> {
        let mut url = named.clone();
        for _ in 0..=REDIRECTS {
            // They may hold a token, which is no business of a server that the user has not named.
            let is_named = is_debuginfod && url.is_same_server(named);
            let headers = if is_named { self.headers.clone() } else { HeaderMap::new() };
            let response = self.request(&url, headers, start)?;
            let location = response.headers().get(LOCATION).map(|it| it.as_bytes().to_str_lossy());
            url = match (response.status().as_u16(), location) {
                (200 | 203, _) => return Ok(response),
                (300..400, Some(to)) => url.redirected(&to).ok_or(FetchError::WrongRedirect)?,
                (status, _) => return Err(FetchError::Status(status)),
            };
        }
        Err(FetchError::EndlessRedirects)
    }

    fn request(
        &self,
        url: &Url,
        mut headers: HeaderMap,
        start: Instant,
    ) -> Result<Response<Body>, FetchError> {
        let proxy = proxy::proxy_for(url, &self.servers.proxies)?;
        // Through a tunnel, the proxy's credentials would reach the server.
        let forwarding = proxy.as_ref().filter(|proxy| proxy.is_http() && url.scheme == "http");
        for (name, value) in [
            (ACCEPT_ENCODING, Some("gzip".into())),
            (AUTHORIZATION, url.authorization()),
            (PROXY_AUTHORIZATION, forwarding.and_then(Url::authorization)),
        ] {
            if let Some(value) = value.and_then(|it| it.try_into().ok()) {
                headers.entry(name).or_insert(value);
            }
        }
        let request = self.agent.get(url.uri().ok_or(FetchError::WrongRedirect)?);
        let request = headers.iter().fold(request, |it, (name, value)| it.header(name, value));
        let time_left = self.servers.most_time.map(|most| most.saturating_sub(start.elapsed()));
        let proxy = proxy.as_ref().map(proxy::settings).transpose()?;
        Ok(request.config().proxy(proxy).timeout_global(time_left).build().call()?)
    }

    fn check_size(&self, bytes: u64) -> Result<(), FetchError> {
        let limit = self.servers.most_bytes.unwrap_or(u64::MAX).min(limits::INFLATED_BYTES);
        if bytes > limit { Err(FetchError::TooLarge { limit }) } else { Ok(()) }
    }

    fn copy(&self, mut file: impl Read, out: &mut File, target: &Path) -> Result<(), FetchError> {
        let mut buffer = vec![0; 64 << 10];
        let mut bytes = 0;
        loop {
            let count = file.read(&mut buffer).map_err(FetchError::Unreadable)?;
            if count == 0 {
                return Ok(());
            }
            bytes += count as u64;
            self.check_size(bytes)?;
            out.write_all(&buffer[..count])
                .map_err(|error| FetchError::Unwritable { path: target.into(), error })?;
        }
    }
}

/// As in elfutils, a line that is no header costs only itself. It is not quoted, since it may be a token.
fn read_headers(path: &Path, diagnostics: &Diagnostics) -> HeaderMap {
    let (mut text, mut headers) = (Vec::new(), HeaderMap::new());
    let read =
        open_text(path).and_then(|it| it.take(limits::SETTINGS_BYTES).read_to_end(&mut text));
    if let Err(error) = read {
        diagnostics.warn(format!("cannot read DEBUGINFOD_HEADERS_FILE: {error}"));
    }
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim_ascii().is_empty()) {
        let added = line.split_once_str(":").and_then(|(name, value)| {
            let name = HeaderName::from_bytes(name.trim_ascii()).ok()?;
            headers.try_append(name, HeaderValue::from_bytes(value.trim_ascii()).ok()?).ok()
        });
        if added.is_none() {
            diagnostics.warn(format!("line {number} of DEBUGINFOD_HEADERS_FILE is no header"));
        }
    }
    headers
}

/// A reply's body as the server sends it, which may be compressed.
struct Arriving<'a, R> {
    body: R,
    client: &'a Client,
    target: &'a Path,
    total: Option<u64>,
    bytes: u64,
    /// When the latest `LEAST_BYTES` began, and after how many bytes.
    window: (Instant, u64),
    /// It is kept here, since a decoder passes on only an `io::Error`.
    failure: Option<FetchError>,
}

impl<R: Read> Arriving<'_, R> {
    fn receive(&mut self, room: &mut [u8]) -> Result<usize, FetchError> {
        self.client.check_size(self.total.unwrap_or(0).max(self.bytes))?;
        let count = self.body.read(room).map_err(ureq::Error::from)?;
        self.bytes += count as u64;
        let is_over = count == 0 || self.total == Some(self.bytes);
        if self.bytes - self.window.1 >= LEAST_BYTES {
            self.window = (Instant::now(), self.bytes);
            self.client.diagnostics.downloaded(self.target, self.bytes, self.total);
        } else if !is_over
            && self.client.servers.timeout.is_some_and(|it| self.window.0.elapsed() > it)
        {
            return Err(FetchError::TooSlow);
        }
        Ok(count)
    }
}

impl<R: Read> Read for Arriving<'_, R> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        self.receive(room).map_err(|failure| {
            self.failure = Some(failure);
            io::ErrorKind::Other.into()
        })
    }
}
