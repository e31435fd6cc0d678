//! What all the modules of one `Symbolizer` share.

use std::sync::Arc;

use crate::model::diagnostic::Diagnostics;
use crate::model::settings::Settings;
use crate::symbols::locate::Locator;
use crate::symbols::names::demangler::Demangler;
use crate::symbols::names::path_map::PathMap;

pub struct ModuleContext {
    pub locator: Arc<Locator>,
    pub demangler: Demangler,
    pub path_map: PathMap,
    pub diagnostics: Diagnostics,
}

impl ModuleContext {
    pub fn new(settings: &Settings, path_map: PathMap) -> Arc<Self> {
        let diagnostics = settings.diagnostics.clone();
        let locator = Arc::new(Locator::new(settings.search.clone(), diagnostics.clone()));
        Arc::new(Self { locator, demangler: Demangler::default(), path_map, diagnostics })
    }
}
