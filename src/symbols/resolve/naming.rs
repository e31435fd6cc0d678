//! Which of a function's names is shown: the linker's, the debug information's, or both together.

use std::sync::Arc;

use super::module::Module;
use crate::model::source::{Function, SourceFrame};
use crate::symbols::names::demangle::{UNKNOWN_PARAMETERS, looks_mangled, without_clone_marks};
use crate::symbols::names::normalize::normalized_name;
use crate::symbols::names::short::{SCOPED_MARK, short_name};

impl Module {
    /// A mangled name says the most, wherever it comes from; next comes the name in the source.
    /// `qualified` gives the latter with its scopes.
    pub(super) fn name(
        &self,
        function: Option<&Function>,
        symbol: Option<&Arc<str>>,
        qualified: impl FnOnce() -> Option<Arc<str>>,
    ) -> SourceFrame {
        let linker_name = function.and_then(|function| function.linkage_name.as_ref()).or(symbol);
        let is_mangled =
            |name: &&Arc<str>| looks_mangled(name) || self.demangler().demangled(name).is_some();
        match (linker_name.filter(is_mangled), function.and_then(|it| it.name.as_ref())) {
            (Some(mangled), Some(_)) => {
                completed(self.demangler().function(mangled), mangled, qualified)
            }
            (None, Some(name)) => {
                let mut frame = SourceFrame::named(Arc::clone(name));
                // An `extern "C"` function in a namespace is linked, and known, by its bare name.
                let qualified = if linker_name.is_none() { qualified() } else { None };
                if let Some(qualified) = qualified.filter(|qualified| qualified != name) {
                    frame.show_as(format!("{qualified}{SCOPED_MARK}").into());
                }
                frame
            }
            _ => linker_name.map(|name| self.name_of_symbol(name)).unwrap_or_default(),
        }
    }

    pub(super) fn name_of_symbol(&self, symbol: &Arc<str>) -> SourceFrame {
        // `main.cold` is a part of C's `main` only if there is one. Otherwise it is Go's `cold`.
        let whole = without_clone_marks(symbol);
        let is_in_doubt = symbol[whole.len()..] == *".cold" && !looks_mangled(whole);
        if is_in_doubt && self.functions_linked_as(whole.as_bytes()).is_empty() {
            return SourceFrame::named(Arc::clone(symbol));
        }
        self.demangler().function(symbol)
    }

    /// `puts@plt`
    pub(super) fn name_of_stub(&self, address: u64) -> Option<SourceFrame> {
        let target = self.demangler().function(&self.stub_target(address)?.printable_name().into());
        Some(SourceFrame::named(format!("{}{}", target.function()?, SourceFrame::STUB_MARK).into()))
    }
}

/// Fills in the template arguments that could not be demangled, or the whole name.
fn completed(
    mut frame: SourceFrame,
    mangled: &Arc<str>,
    qualified: impl FnOnce() -> Option<Arc<str>>,
) -> SourceFrame {
    let demangled = frame.function.clone().filter(|_| frame.mangled.is_some());
    if demangled.as_ref().is_some_and(|name| frame.compared_as.is_none() || !name.contains('…')) {
        return frame;
    }
    let Some(qualified) = qualified() else { return frame };
    let name: Arc<str> = format!("{qualified}{UNKNOWN_PARAMETERS}").into();
    let scopes = |name: &str| normalized_name(&short_name(name));
    match demangled {
        // Debug information that is cut down to lines has no scopes, and then says less.
        Some(demangled)
            if scopes(&demangled) != scopes(&name) && !demangled.contains("operator …") => {}
        Some(_) => frame.show_as(name),
        None => (frame.function, frame.mangled) = (Some(name), Some(Arc::clone(mangled))),
    }
    frame
}
