//! Answers for the frames of interpreted JVM methods.

use std::sync::{Arc, OnceLock};

use super::class_path::{ClassCopy, ClassPath};
use crate::model::answer::{Answer, Reason, Unresolved};
use crate::model::frame::{Bytecode, PcKind};
use crate::model::source::{Location, SourceFrame};
use crate::symbols::names::runtime::is_jdk_class;
use crate::symbols::resolve::context::ModuleContext;
use crate::util::limits::CLASS_COPIES;
use crate::util::parallel::Memo;
use crate::util::text::printable;

/// Stands for the module of all classes that were not found, so that they share one message.
const MISSING: &str = "(Java classes)";
const REMEMBERED_CLASSES: usize = 1024;

pub struct Classes {
    context: Arc<ModuleContext>,
    class_path: OnceLock<ClassPath>,
    copies: Memo<String, Arc<[ClassCopy]>>,
}

impl Classes {
    pub fn new(context: Arc<ModuleContext>) -> Self {
        let copies = Memo::with_capacity(REMEMBERED_CLASSES);
        Self { context, class_path: OnceLock::new(), copies }
    }

    /// A native method gets a symbol without a location.
    pub fn answer(&self, at: &Bytecode, pc: PcKind) -> Answer {
        let in_system = is_jdk_class(&at.class);
        let mut answer = Answer { in_system, pc, ..Answer::default() };
        let copies = self.copies_of(&at.class);
        let Some(first) = copies.first() else {
            // Nobody has the JDK's own classes at hand, nor those that it makes for lambdas.
            let is_expected = in_system || at.class.contains("$$Lambda");
            answer.module = (!is_expected).then(|| MISSING.into());
            let advice = "not found; pass the jars, or the folder that holds them";
            answer.unresolved = Some(Unresolved::new(Reason::NotFound, advice));
            return answer;
        };
        answer.module = Some(first.origin.as_str().into());
        match agreed_place(first, &copies[1..], at, pc) {
            Ok(location) => {
                answer.symbols = Arc::new([SourceFrame {
                    function: Some(format!("{}.{}", at.class, at.method).into()),
                    location: location.map(|location| self.context.path_map.apply(location)),
                    ..SourceFrame::default()
                }]);
            }
            Err(unresolved) => answer.unresolved = Some(unresolved),
        }
        answer
    }

    fn copies_of(&self, class: &str) -> Arc<[ClassCopy]> {
        self.copies.get_or_compute(class, || {
            let all = self
                .class_path
                .get_or_init(|| ClassPath::new(&self.context.locator, &self.context.diagnostics));
            let copies = all.copies(&class.replace('.', "/"), &self.context.locator);
            for copy in &copies {
                self.context
                    .diagnostics
                    .explain(|| format!("{}: a candidate for {class}", copy.origin));
            }
            copies.into()
        })
    }
}

/// Nothing tells which copy of a class ran, so all must give the same line.
fn agreed_place(
    first: &ClassCopy,
    others: &[ClassCopy],
    at: &Bytecode,
    pc: PcKind,
) -> Result<Option<Location>, Unresolved> {
    let class = &at.class;
    if others.len() >= CLASS_COPIES {
        let advice =
            format!("{class} is past the limit of {CLASS_COPIES} copies; pass the one that ran");
        return Err(Unresolved::new(Reason::Limit, advice));
    }
    let found = place(first, at, pc);
    let differs = |other: &&ClassCopy| place(other, at, pc).ok().as_ref() != found.as_ref().ok();
    let Some(other) = others.iter().find(differs) else { return found };
    let (one, other) = (&first.origin, &other.origin);
    let advice = format!("{one} and {other} differ in {class}; pass only the one that ran");
    Err(Unresolved::new(Reason::Ambiguous, advice))
}

fn place(copy: &ClassCopy, at: &Bytecode, pc: PcKind) -> Result<Option<Location>, Unresolved> {
    let Bytecode { class: name, method, descriptor, index } = at;
    let class = copy.class.as_ref().map_err(|error| {
        Unresolved::new(
            Reason::Unreadable,
            format!("cannot read {name} in {}: {error}", copy.origin),
        )
    })?;
    let signature = format!("{method}{descriptor}");
    let wrong = |fault: &str| {
        let advice = format!("its {name} {fault} {signature}; pass the build that ran");
        Unresolved::new(Reason::WrongBuild, advice)
    };
    let method = class.methods.get(&signature).ok_or_else(|| wrong("has no method"))?;
    match method.invokes_at(*index) {
        None if method.is_native && *index == 0 => return Ok(None),
        None => return Err(wrong(&format!("has no instruction at +{index} in"))),
        Some(false) if pc != PcKind::Exact => {
            return Err(wrong(&format!("has no call at +{index} in")));
        }
        Some(_) => {}
    }
    let (file, line) = class.source_file.as_ref().zip(method.line_at(*index)).ok_or_else(|| {
        let advice = format!("{name} has no line table or no source name; compile it with -g");
        Unresolved::new(Reason::NoSymbol, advice)
    })?;
    Ok(Some(Location::new(printable(file.as_bytes()), line, 0)))
}
