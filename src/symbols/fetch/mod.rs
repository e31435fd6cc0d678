//! Gets files from debuginfod and symbol servers, into the caches that their own tools use.

mod cache;
mod connection;
mod download;
mod error;
mod proxy;
mod trust;
mod url;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use self::download::Client;
use self::error::FetchError;
use self::url::Url;
use crate::model::diagnostic::Diagnostics;
use crate::model::servers::{Servers, Wanted, store_key, store_spellings};
use crate::util::limits;
use crate::util::parallel::lock;

/// For this long, a server or a file that has failed is not asked for again.
const PAUSE: Duration = Duration::from_secs(600);
const MOST_RETRIES: u64 = 10;
/// What is escaped in a name, so that it stays one part of a URL.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Why a server has not given a file.
#[derive(PartialEq, Eq)]
enum NotFetched {
    /// It has said that it lacks the file.
    Missing,
    Failed,
}

pub struct Fetcher {
    debuginfod: Vec<Url>,
    /// Each with the folder that its files go to.
    symbol_servers: Vec<(Url, PathBuf)>,
    servers: Servers,
    diagnostics: Diagnostics,
    client: Client,
    /// By a server's or a file's URL. It is held during a download, so that threads do not each wait
    /// for a dead server.
    failed: Mutex<HashMap<Url, Instant>>,
}

impl Fetcher {
    pub fn new(servers: Servers, diagnostics: Diagnostics) -> Self {
        // Nobody can say which part of a URL that is not valid is its password, so it is not shown.
        let parse = |text: &str, variable: &str, number: usize| {
            let url = Url::parse(text).filter(|url| url.is_http() || url.file().is_some());
            if url.is_none() {
                diagnostics.warn(format!("server {number} of {variable} is no valid URL"));
            }
            url
        };
        let debuginfod = servers.debuginfod.iter().zip(1..).filter_map(|(text, number)| {
            Some(parse(text, "DEBUGINFOD_URLS", number)?.without_ending("/buildid"))
        });
        let with_url =
            servers.symbol_servers.iter().filter_map(|it| it.url.as_ref().zip(it.stores.first()));
        let symbol_servers = with_url.zip(1..).filter_map(|((text, store), number)| {
            Some((parse(text, "_NT_SYMBOL_PATH", number)?, store.clone()))
        });
        Self {
            debuginfod: debuginfod.collect(),
            symbol_servers: symbol_servers.collect(),
            client: Client::new(&servers, &diagnostics),
            servers,
            diagnostics,
            failed: Mutex::default(),
        }
    }

    /// Where the file is now, if a server had it.
    pub fn fetch(&self, wanted: &Wanted<'_>) -> Option<PathBuf> {
        match *wanted {
            Wanted::Executable(_) => self.ask_debuginfod(wanted, "executable"),
            Wanted::DebugFile(_) => self.ask_debuginfod(wanted, "debuginfo"),
            Wanted::Pdb(name, _) => self.ask_symbol_servers(wanted, name),
        }
    }

    fn ask_symbol_servers(&self, wanted: &Wanted<'_>, name: &str) -> Option<PathBuf> {
        for (server, store) in &self.symbol_servers {
            let target = store.join(name).join(store_key(wanted.id())).join(name);
            // A bucket that may not be listed answers 403 for a name that it lacks, so any failure
            // leads to the next spelling.
            for (name, key) in store_spellings(name, wanted.id()) {
                let name = utf8_percent_encode(&name, RESERVED);
                let file = format!("{name}/{key}/{name}");
                if self.ask(server, &file, store, &target, wanted).is_ok() {
                    return Some(target);
                }
            }
        }
        None
    }

    fn ask_debuginfod(&self, wanted: &Wanted<'_>, kind: &str) -> Option<PathBuf> {
        if self.debuginfod.is_empty() {
            return None;
        }
        let root = self.servers.debuginfod_cache.as_ref()?;
        let id = wanted.id();
        let target = root.join(id.to_string()).join(kind);
        if cache::is_recent_miss(root, &target) {
            self.diagnostics
                .explain(|| format!("{}: no server had it a short while ago", target.display()));
            return None;
        }
        let mut is_missing = true;
        for server in &self.debuginfod {
            match self.ask(server, &format!("buildid/{id}/{kind}"), root, &target, wanted) {
                Ok(()) => return Some(target),
                Err(why) => is_missing &= why == NotFetched::Missing,
            }
        }
        if is_missing {
            cache::remember_miss(&target);
        }
        None
    }

    /// Has `server` put its `file` at `target`, in the cache at `root`.
    fn ask(
        &self,
        server: &Url,
        file: &str,
        root: &Path,
        target: &Path,
        wanted: &Wanted<'_>,
    ) -> Result<(), NotFetched> {
        let url = server.below(file);
        let mut failed = lock(&self.failed);
        if cache::holds(target, wanted) {
            return Ok(());
        }
        failed.retain(|_, when| when.elapsed() < PAUSE);
        if failed.contains_key(server)
            || failed.contains_key(&url)
            || failed.len() > limits::OPEN_FILES
        {
            return Err(NotFetched::Failed);
        }
        let outcome =
            self.diagnostics.while_reading(target, || self.download(&url, root, target, wanted));
        let Err(problem) = outcome else {
            self.diagnostics.explain(|| format!("{}: fetched from {url}", target.display()));
            return Ok(());
        };
        self.diagnostics.explain(|| format!("{url}: {problem}"));
        match problem {
            // The debug file is asked for next, and that is what the server has sent.
            FetchError::Missing | FetchError::NoCode => {}
            // A wrong token gets the same answer for every file, and this is said once.
            FetchError::Status(_) => {
                self.diagnostics.warn(format!("{server} has not sent a file: {problem}"))
            }
            _ if problem.is_about_server() => {
                self.diagnostics.warn(format!("{server} is not asked again: {problem}"))
            }
            _ => self.diagnostics.warn(format!("{url} is not used: {problem}")),
        }
        failed.insert(if problem.is_about_server() { server.clone() } else { url }, Instant::now());
        match problem {
            FetchError::Missing => Err(NotFetched::Missing),
            _ => Err(NotFetched::Failed),
        }
    }

    /// Tries again after a failure that may pass.
    fn download(
        &self,
        url: &Url,
        root: &Path,
        target: &Path,
        wanted: &Wanted<'_>,
    ) -> Result<(), FetchError> {
        let is_debuginfod = !matches!(wanted, Wanted::Pdb(..));
        let mut retries = self.servers.retries.min(MOST_RETRIES);
        loop {
            let get = |out: &mut File| self.client.get(url, is_debuginfod, out, target);
            match cache::store(root, target, wanted, get) {
                Err(error) if error.is_transient() && retries > 0 => retries -= 1,
                outcome => return outcome,
            }
        }
    }
}
