//! The variables by which the dynamic loader, elfutils and Windows' debuggers are told where files are.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use crate::model::servers::{Proxies, Servers, SymbolServer};
use crate::model::settings::SearchPaths;

/// elfutils' defaults.
const TIMEOUT_SECONDS: i64 = 90;
const RETRIES: i64 = 2;

fn path(variable: &str, below: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|it| !it.is_empty()).map(|root| PathBuf::from(root).join(below))
}

/// Zero or less stands for no limit.
fn limit(variable: &str, default: i64) -> Option<u64> {
    let value = env::var(variable).ok().and_then(|it| it.trim().parse().ok()).unwrap_or(default);
    (value > 0).then(|| value.min(u32::MAX.into()).cast_unsigned())
}

pub fn read(search: &mut SearchPaths) {
    search.library_folders =
        env::var_os("LD_LIBRARY_PATH").iter().flat_map(env::split_paths).collect();
    let caches = [path("XDG_CACHE_HOME", ""), path("HOME", ".cache"), path("LOCALAPPDATA", "")];
    let caches = || caches.iter().flatten();
    // In the order in which elfutils chooses one.
    let first = [
        path("DEBUGINFOD_CACHE_PATH", ""),
        path("HOME", ".debuginfod_client_cache").filter(|it| it.is_dir()),
    ];
    search.debuginfod_caches = first
        .into_iter()
        .flatten()
        .chain(caches().map(|it| it.join("debuginfod_client")))
        .collect();
    let text = |variable| env::var(variable).unwrap_or_default();
    let default_store =
        path("DBGHELP_HOMEDIR", "sym").or(caches().next().map(|it| it.join("symbolize/sym")));
    search.servers = Servers {
        debuginfod: debuginfod_servers(&text("DEBUGINFOD_URLS")),
        debuginfod_cache: search.debuginfod_caches.first().cloned(),
        symbol_servers: symbol_servers(&text("_NT_SYMBOL_PATH"), default_store),
        timeout: limit("DEBUGINFOD_TIMEOUT", TIMEOUT_SECONDS).map(Duration::from_secs),
        most_time: limit("DEBUGINFOD_MAXTIME", 0).map(Duration::from_secs),
        most_bytes: text("DEBUGINFOD_MAXSIZE").trim().parse().ok().filter(|&it| it > 0),
        retries: limit("DEBUGINFOD_RETRY_LIMIT", RETRIES).unwrap_or(0),
        headers_file: env::var_os("DEBUGINFOD_HEADERS_FILE").map(Into::into),
        proxies: proxies(),
    };
}

/// A word such as `ima:enforcing` says how the signatures of the servers after it are checked. It is
/// passed over, as it is by an elfutils that was built without that check.
fn debuginfod_servers(text: &str) -> Vec<String> {
    text.split_whitespace().filter(|word| !word.starts_with("ima:")).map(Into::into).collect()
}

/// As curl reads them. It leaves out `HTTP_PROXY`, which a web server sets from a request's header.
fn proxies() -> Proxies {
    let first =
        |names: &[&str]| names.iter().find_map(|it| env::var(it).ok().filter(|it| !it.is_empty()));
    Proxies {
        http: first(&["http_proxy", "all_proxy", "ALL_PROXY"]),
        https: first(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]),
        exempt: first(&["no_proxy", "NO_PROXY"]).unwrap_or_default(),
    }
}

/// Reads the like of `C:\own;cache*D:\cache;srv*D:\symbols*https://symbols.example`.
fn symbol_servers(text: &str, default_store: Option<PathBuf>) -> Vec<SymbolServer> {
    let store =
        |part: &str| if part.is_empty() { default_store.clone() } else { Some(part.into()) };
    let mut servers = Vec::new();
    let mut cache = None;
    for element in text.split(';').map(str::trim).filter(|it| !it.is_empty()) {
        let parts: Vec<&str> = element.split('*').collect();
        let is_url = |part: &&&str| {
            ["http://", "https://"].iter().any(|it| part.to_ascii_lowercase().starts_with(it))
        };
        let places = match (&*parts[0].to_ascii_lowercase(), &parts[1..]) {
            ("srv", places) | ("symsrv", [_, places @ ..]) => places,
            // It holds what the elements to its right bring.
            ("cache", [folder, ..]) => {
                cache = store(folder);
                &[]
            }
            _ => &parts[..1],
        };
        let own = places.iter().filter(|part| !is_url(part)).filter_map(|part| store(part));
        let mut stores: Vec<PathBuf> = own.chain(cache.clone()).collect();
        if stores.is_empty() {
            stores.extend(default_store.clone());
        }
        servers.push(SymbolServer { stores, url: places.iter().find(is_url).map(|&it| it.into()) });
    }
    servers
}
