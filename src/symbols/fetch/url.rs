//! URLs as curl reads them. Their credentials are kept apart, so that no message can show one.

use std::fmt;
use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bstr::ByteSlice;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use ureq::http::Uri;

/// What servers put into a redirect unescaped, although no URL may have it.
const UNSAFE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Url {
    /// In lower case.
    pub scheme: String,
    /// In lower case, and without the brackets of an IPv6 address.
    pub host: String,
    pub port: Option<u16>,
    /// With the query.
    path: String,
    /// A user's name and password, with their escapes undone.
    pub credentials: Option<(Vec<u8>, Vec<u8>)>,
}

impl Url {
    /// A URL that the user has given. Without a scheme it is HTTP.
    pub fn parse(text: &str) -> Option<Self> {
        let (scheme, rest) = split_scheme(text).unwrap_or(("http", text));
        let proper = Self::from_parts(scheme, rest, end_of_credentials(rest));
        // A password may hold a `/` that should have been escaped. What is then read as the host is
        // a part of the credentials, and has no dot.
        let lenient = Self::from_parts(scheme, rest, rest.rfind('@'));
        match (proper, lenient) {
            (Some(proper), Some(lenient))
                if proper.is_http() && !proper.has_dot() && lenient.has_dot() =>
            {
                Some(lenient)
            }
            (proper, lenient) => proper.or(lenient),
        }
    }

    fn has_dot(&self) -> bool {
        self.host.contains(['.', ':']) || self.host == "localhost"
    }

    /// `at` is the `@` that ends the credentials in `rest`.
    fn from_parts(scheme: &str, rest: &str, at: Option<usize>) -> Option<Self> {
        let credentials = at.map(|at| {
            let (user, password) = rest[..at].split_once(':').unwrap_or((&rest[..at], ""));
            (percent_decode_str(user).collect(), percent_decode_str(password).collect())
        });
        let rest = at.map_or(rest, |at| &rest[at + 1..]);
        let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (host, port) = host_and_port(authority)?;
        let (scheme, host) = (scheme.to_ascii_lowercase(), host.to_ascii_lowercase());
        let url = Self { scheme, host, port, path: String::new(), credentials }.with_path(path);
        (url.file().is_some() || url.uri().is_some()).then_some(url)
    }

    fn with_path(self, path: &str) -> Self {
        let path = path.split('#').next().unwrap_or_default();
        let slash = if path.starts_with('/') { "" } else { "/" };
        Self { path: format!("{slash}{}", percent_encode(path.as_bytes(), UNSAFE)), ..self }
    }

    /// Without `/` or `ending` at its end.
    pub fn without_ending(&self, ending: &str) -> Self {
        self.clone().with_path(self.path.trim_end_matches('/').trim_end_matches(ending))
    }

    /// The URL of a file in this folder. A query, which may hold a token, stays at the end.
    pub fn below(&self, file: &str) -> Self {
        let (folder, query) = self.path.split_at(self.path.find('?').unwrap_or(self.path.len()));
        self.clone().with_path(&format!("{}/{file}{query}", folder.trim_end_matches('/')))
    }

    /// Where a redirect from here leads. The credentials go along only on the same server.
    pub fn redirected(&self, location: &str) -> Option<Self> {
        let elsewhere = || Some((&*self.scheme, location.strip_prefix("//")?));
        let Some((scheme, rest)) = split_scheme(location).or_else(elsewhere) else {
            return Some(self.clone().with_path(&self.resolved(location)));
        };
        let mut url =
            Self::from_parts(scheme, rest, end_of_credentials(rest)).filter(Self::is_http)?;
        if url.credentials.is_none() && url.is_same_server(self) {
            url.credentials.clone_from(&self.credentials);
        }
        Some(url)
    }

    fn resolved(&self, relative: &str) -> String {
        let own = self.path.split('?').next().unwrap_or_default();
        let (path, query) = relative.split_at(relative.find(['?', '#']).unwrap_or(relative.len()));
        if path.is_empty() {
            return format!("{own}{query}");
        }
        let mut parts: Vec<&str> = own.split('/').collect();
        parts.truncate(if path.starts_with('/') { 0 } else { parts.len() - 1 });
        for part in path.split('/') {
            match part {
                ".." if parts.len() > 1 => drop(parts.pop()),
                "." | ".." => {}
                _ => parts.push(part),
            }
        }
        parts.join("/") + query
    }

    pub fn is_http(&self) -> bool {
        self.scheme == "http" || self.scheme == "https"
    }

    /// By curl's rule for whom credentials may be sent to: the same scheme, host and port.
    pub fn is_same_server(&self, other: &Self) -> bool {
        let port = |url: &Self| url.port.unwrap_or(if url.scheme == "https" { 443 } else { 80 });
        self.scheme == other.scheme && self.host == other.host && port(self) == port(other)
    }

    /// The file that a `file:` URL names.
    pub fn file(&self) -> Option<PathBuf> {
        if self.scheme != "file" || !matches!(&*self.host, "" | "localhost") {
            return None;
        }
        let path: Vec<u8> = percent_decode_str(&self.path).collect();
        let has_drive = cfg!(windows) && path.get(2) == Some(&b':');
        Some(path[usize::from(has_drive)..].to_path_lossy().into())
    }

    /// As it is written in a URL.
    pub fn bracketed_host(&self) -> String {
        if self.host.contains(':') { format!("[{}]", self.host) } else { self.host.clone() }
    }

    fn origin(&self) -> String {
        let port = self.port.map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}://{}{port}", self.scheme, self.bracketed_host())
    }

    /// Without the credentials.
    pub fn uri(&self) -> Option<Uri> {
        if self.host.is_empty() {
            return None;
        }
        (self.origin() + &self.path).parse().ok()
    }

    /// The value of the header that sends the credentials.
    pub fn authorization(&self) -> Option<String> {
        let (user, password) = self.credentials.as_ref()?;
        Some(format!("Basic {}", BASE64_STANDARD.encode([user, &b":"[..], password].concat())))
    }
}

/// Messages end up in CI logs, so this leaves out all that may be a secret.
impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.split('?').next().unwrap_or_default().trim_end_matches('/');
        match self.path.rsplit_once('@') {
            // In `user:123/abc@host`, what reads as a port and a path may have been meant as a password.
            Some((_, rest)) if self.file().is_none() => {
                write!(f, "{}://…@{}", self.scheme, rest.split('?').next().unwrap_or_default())
            }
            _ => write!(f, "{}{path}", self.origin()),
        }
    }
}

fn split_scheme(text: &str) -> Option<(&str, &str)> {
    let is_name = |scheme: &str| scheme.bytes().all(|it| it.is_ascii_alphanumeric());
    text.split_once("://").filter(|(scheme, _)| is_name(scheme))
}

fn end_of_credentials(rest: &str) -> Option<usize> {
    rest.split(['/', '?', '#']).next()?.rfind('@')
}

fn host_and_port(authority: &str) -> Option<(&str, Option<u16>)> {
    let (host, port) = match authority.strip_prefix('[') {
        Some(rest) => rest.split_once(']')?,
        None => authority.split_at(authority.find(':').unwrap_or(authority.len())),
    };
    if port.is_empty() {
        return Some((host, None));
    }
    Some((host, Some(port.strip_prefix(':')?.parse().ok()?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_kept_out_of_the_url_and_of_its_text() {
        for (text, password, uri) in [
            ("127.0.0.1:81", None, "http://127.0.0.1:81/"),
            ("HTTPS://u:a%2Fb@127.0.0.1/x", Some("a/b"), "https://127.0.0.1/x"),
            ("http://u:a/b?c#d@127.0.0.1:81/x", Some("a/b?c#d"), "http://127.0.0.1:81/x"),
            ("u:a@b/c://d@127.0.0.1", Some("a@b/c://d"), "http://127.0.0.1/"),
            ("u:12/a@127.0.0.1", Some("12/a"), "http://127.0.0.1/"),
            ("u:/a/@127.0.0.1", Some("/a/"), "http://127.0.0.1/"),
            ("http://u:a@127.0.0.1/@scope", Some("a"), "http://127.0.0.1/@scope"),
            ("http://127.0.0.1:81/a@b", None, "http://127.0.0.1:81/a@b"),
        ] {
            let url = Url::parse(text).unwrap();
            assert_eq!(url.uri().unwrap(), uri);
            assert_eq!(url.credentials.map(|it| it.1), password.map(Into::into), "{text}");
        }
        let shown = |text| Url::parse(text).unwrap().to_string();
        assert_eq!(shown("http://127.0.0.1:123/secret@127.0.0.1/x"), "http://…@127.0.0.1/x");
        assert_eq!(shown("http://127.0.0.1/x?token=secret"), "http://127.0.0.1/x");
        assert!(Url::parse("http://user:half").is_none());
    }

    #[test]
    fn a_redirect_is_resolved_and_keeps_the_credentials_on_the_same_server_only() {
        let from = Url::parse("http://u:p@127.0.0.1/a/b/c?q").unwrap();
        for (location, uri, keeps) in [
            ("d e?to=x://y#z", "http://127.0.0.1/a/b/d%20e?to=x://y", true),
            ("../../../d", "http://127.0.0.1/d", true),
            ("/d/./e", "http://127.0.0.1/d/e", true),
            ("?r", "http://127.0.0.1/a/b/c?r", true),
            ("http://127.0.0.1:80/d@e", "http://127.0.0.1:80/d@e", true),
            ("//127.0.0.1:81/d", "http://127.0.0.1:81/d", false),
            ("https://127.0.0.1:80/d", "https://127.0.0.1:80/d", false),
        ] {
            let to = from.redirected(location).unwrap();
            assert_eq!(
                (to.uri().unwrap().to_string(), to.credentials.is_some()),
                (uri.into(), keeps)
            );
        }
        assert!(from.redirected("file:///app").is_none());
    }
}
