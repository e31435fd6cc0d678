//! Gets files from debuginfod and symbol servers, into the caches that their own tools use.

mod cache;
mod download;
mod error;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use self::download::Client;
use self::error::FetchError;
use crate::model::diagnostic::Diagnostics;
use crate::model::frame::BuildId;
use crate::model::servers::{Servers, Wanted, store_key};
use crate::util::limits;
use crate::util::parallel::lock;

/// For this long, a server or a file that has failed is not asked for again.
const PAUSE: Duration = Duration::from_secs(600);

pub struct Fetcher {
    servers: Servers,
    diagnostics: Diagnostics,
    client: Client,
    /// By URL. It is held during a download, so that threads do not each wait for a dead server.
    failed: Mutex<HashMap<String, Instant>>,
}

impl Fetcher {
    pub fn new(servers: Servers, diagnostics: Diagnostics) -> Self {
        Self {
            client: Client::new(&servers, &diagnostics),
            servers,
            diagnostics,
            failed: Mutex::default(),
        }
    }

    /// Where the file is now, if a server had it.
    pub fn fetch(&self, wanted: &Wanted<'_>) -> Option<PathBuf> {
        match *wanted {
            Wanted::Executable(id) => self.ask_debuginfod(id, "executable"),
            Wanted::DebugFile(id) => self.ask_debuginfod(id, "debuginfo"),
            Wanted::Pdb(name, id) => self.servers.symbol_servers.iter().find_map(|server| {
                let (key, in_url) = (store_key(id), escaped(name));
                let target = server.stores.first()?.join(name).join(&key).join(name);
                let outcome = self.ask(
                    server.url.as_ref()?,
                    &format!("{in_url}/{key}/{in_url}"),
                    (&target, id),
                    false,
                );
                outcome.is_ok().then_some(target)
            }),
        }
    }

    fn ask_debuginfod(&self, id: &BuildId, kind: &str) -> Option<PathBuf> {
        let root = self
            .servers
            .debuginfod_cache
            .as_ref()
            .filter(|_| !self.servers.debuginfod.is_empty())?;
        let target = root.join(id.to_string()).join(kind);
        if cache::is_recent_miss(root, &target) {
            self.diagnostics
                .explain(|| format!("{}: no server had it a short while ago", target.display()));
            return None;
        }
        let mut is_missing = true;
        for server in &self.servers.debuginfod {
            let server = server.trim_end_matches('/').trim_end_matches("/buildid");
            match self.ask(server, &format!("buildid/{id}/{kind}"), (&target, id), true) {
                Ok(()) => return Some(target),
                Err(has_said_so) => is_missing &= has_said_so,
            }
        }
        if is_missing {
            cache::remember_miss(&target);
        }
        None
    }

    /// `Err(true)` if the server has said that it lacks the file.
    fn ask(
        &self,
        server: &str,
        file: &str,
        (target, id): (&Path, &BuildId),
        is_debuginfod: bool,
    ) -> Result<(), bool> {
        let url = format!("{}/{file}", server.trim_end_matches('/'));
        let mut failed = lock(&self.failed);
        if cache::holds(target, id) {
            return Ok(());
        }
        failed.retain(|_, when| when.elapsed() < PAUSE);
        if failed.contains_key(server)
            || failed.contains_key(&url)
            || failed.len() > limits::OPEN_FILES
        {
            return Err(false);
        }
        let download =
            || cache::store(target, id, |file| self.client.get(&url, is_debuginfod, file, target));
        let outcome = self.diagnostics.while_reading(target, || {
            let retried = (0..self.servers.retries.min(10))
                .map(|_| download())
                .find(|it| !it.as_ref().is_err_and(FetchError::is_transient));
            retried.unwrap_or_else(download)
        });
        let (shown, shown_server) = (without_password(&url), without_password(server));
        let (key, is_missing) = match outcome {
            Ok(()) => {
                self.diagnostics.explain(|| format!("{}: fetched from {shown}", target.display()));
                return Ok(());
            }
            Err(FetchError::Missing) => {
                self.diagnostics.explain(|| format!("{shown}: not there"));
                (url, true)
            }
            Err(problem) if problem.is_about_file() => {
                self.diagnostics.warn(format!("{shown} is not used: {problem}"));
                (url, false)
            }
            Err(problem) => {
                self.diagnostics.warn(format!("{shown_server} is not asked again: {problem}"));
                (server.to_owned(), false)
            }
        };
        failed.insert(key, Instant::now());
        Err(is_missing)
    }
}

fn escaped(name: &str) -> String {
    let spell = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    name.bytes().map(spell).collect()
}

/// Messages end up in CI logs.
fn without_password(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
    let user = rest.split('/').next().and_then(|authority| authority.rfind('@'));
    user.map_or(url.into(), |at| format!("{scheme}://{}", &rest[at + 1..]))
}
