//! Which proxy a request goes through, by curl's rules.

use std::net::IpAddr;

use bstr::ByteSlice;
use ureq::{Proxy, ProxyProtocol};

use super::error::FetchError;
use super::url::Url;
use crate::model::servers::Proxies;

/// A proxy that is set but cannot be used is an error, since the user wants no direct connection.
pub fn proxy_for(url: &Url, proxies: &Proxies) -> Result<Option<Url>, FetchError> {
    let proxy = if url.scheme == "https" { &proxies.https } else { &proxies.http };
    match proxy {
        Some(proxy) if !is_exempt(&url.host, &proxies.exempt) => {
            Url::parse(proxy).map(Some).ok_or(FetchError::WrongProxy)
        }
        _ => Ok(None),
    }
}

pub fn settings(proxy: &Url) -> Result<Proxy, FetchError> {
    let protocol = ProxyProtocol::try_from(&*proxy.scheme).map_err(|_| FetchError::WrongProxy)?;
    let port = proxy.port.unwrap_or(if protocol == ProxyProtocol::Https { 443 } else { 1080 });
    let mut builder = Proxy::builder(protocol).host(&proxy.bracketed_host()).port(port);
    if let Some((user, password)) = &proxy.credentials {
        builder = builder.username(&user.to_str_lossy()).password(&password.to_str_lossy());
    }
    builder.build().map_err(|_| FetchError::WrongProxy)
}

/// An entry of `no_proxy` is a domain with all names in it, an address, or a range such as `10.0.0.0/8`.
fn is_exempt(host: &str, list: &str) -> bool {
    let mut entries = list.split([',', ' ', '\t']).filter(|entry| !entry.is_empty());
    if list.trim() == "*" {
        return true;
    }
    if let Ok(address) = host.parse() {
        return entries.any(|entry| is_in_range(address, entry) == Some(true));
    }
    let host = format!(".{}", host.trim_end_matches('.'));
    entries.any(|entry| host.ends_with(&format!(".{}", entry.trim_matches('.').to_lowercase())))
}

fn is_in_range(address: IpAddr, range: &str) -> Option<bool> {
    let (start, length) = match range.split_once('/') {
        Some((start, length)) => (start, Some(length.parse().ok()?)),
        None => (range, None),
    };
    let (difference, width) = match (address, start.parse().ok()?) {
        (IpAddr::V4(one), IpAddr::V4(other)) => ((one.to_bits() ^ other.to_bits()).into(), 32),
        (IpAddr::V6(one), IpAddr::V6(other)) => (one.to_bits() ^ other.to_bits(), u128::BITS),
        _ => return None,
    };
    let free_bits = width.checked_sub(length.unwrap_or(width))?;
    Some(u128::unbounded_shr(difference, free_bits) == 0)
}

#[cfg(test)]
mod tests {
    use super::is_exempt;

    #[test]
    fn an_entry_covers_its_domain_or_its_range() {
        for list in ["*", "x, B.test", ".b.test", "a.b.test."] {
            assert!(is_exempt("a.b.test", list), "{list}");
        }
        for list in ["", "b", "st", "*.b.test", "x.a.b.test"] {
            assert!(!is_exempt("a.b.test", list), "{list}");
        }
        for (list, is_in) in [("127.0.0.0/8", true), ("127.0.0.2/31", false), ("0.1", false)] {
            assert_eq!(is_exempt("127.0.0.1", list), is_in, "{list}");
        }
        assert!(is_exempt("::1", "127.0.0.1,::/64") && !is_exempt("::1", "::1/129"));
    }
}
