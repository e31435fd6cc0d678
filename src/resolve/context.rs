//! What all the modules of one `Symbolizer` share.

use std::sync::Arc;

use crate::locate::Locator;
use crate::model::diagnostic::Diagnostics;
use crate::names::demangler::Demangler;
use crate::names::path_map::PathMap;

pub struct Context {
    pub locator: Arc<Locator>,
    pub demangler: Demangler,
    pub path_map: PathMap,
    pub diagnostics: Diagnostics,
}
