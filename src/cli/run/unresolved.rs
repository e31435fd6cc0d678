//! The frames that were not symbolized, reported once for each module.

use std::sync::Arc;

use crate::cli::messages::{Messages, advice};
use crate::model::answer::{Answer, Reason, Unresolved};
use crate::model::frame::Frame;
use crate::model::report::{Trace, TraceKind};
use crate::triage::Blame;
use crate::util::limits;
use crate::util::text::{base_name, counted, printable};

/// Ordinary text does not look like this many frames in a row.
const STACK_FRAMES: usize = 3;

const PAUSED: &str =
    "the log paused in the middle of its line or its report; symbolize the saved log again";

struct ModuleTally {
    module: Option<Arc<str>>,
    frames: u64,
    unresolved: Unresolved,
    /// Its frames are the system's, and their names would tell the user little.
    is_minor: bool,
}

/// What is to be said at the end of a run about the frames of its logs.
#[derive(Default)]
pub struct UnresolvedFrames {
    modules: Vec<ModuleTally>,
    /// The files that answered although nothing showed that they ran.
    unverified: Vec<Arc<str>>,
    advice: Vec<String>,
    /// Where the first trace is whose format was guessed.
    pub guessed: Option<String>,
    /// Where the first lines are that look like frames and could not be read.
    pub suspect: Option<String>,
    /// Where the first trace is that was answered during a pause, from a file that was refused afterwards.
    pub retracted: Option<String>,
    /// Some frame has been symbolized.
    has_answers: bool,
    /// Frames in modules past the limit on messages.
    untold: u64,
    /// A frame outside the system's and the runtimes' libraries got not even a name.
    pub has_unresolved: bool,
}

impl UnresolvedFrames {
    pub fn count(&mut self, trace: &Trace, blame: &Blame) {
        self.has_answers |= trace.answers.iter().any(|answer| !answer.symbols.is_empty());
        if may_be_prose(trace) {
            return;
        }
        // A remark's frame is counted in its stack, but the log may have none.
        let is_remark = trace.kind == TraceKind::Aside;
        // What calls `main` is the runtime's, also where no module is named.
        let is_main =
            |answer: &Answer| answer.symbols.iter().any(|it| it.function() == Some("main"));
        let main = trace.answers.iter().rposition(is_main).unwrap_or(usize::MAX);
        for (index, (frame, answer)) in trace.frames.iter().zip(&trace.answers).enumerate() {
            if !is_remark && let Some(file) = &answer.unverified_file {
                self.add_unverified(file);
            }
            let unresolved = match &answer.unresolved {
                Some(unresolved) => unresolved,
                None if trace.withheld.binary_search(&index).is_ok() => {
                    &Unresolved::new(Reason::Limit, PAUSED)
                }
                None => continue,
            };
            // A named frame that cannot be placed has nothing wrong with it that a user could mend.
            let is_harmless = match answer.module {
                Some(_) => frame.is_named() && unresolved.reason == Reason::UnknownBase,
                None => frame.is_named() || is_remark || !is_sure_frame(frame, answer),
            };
            if is_harmless {
                continue;
            }
            self.has_unresolved |= !is_remark
                && !frame.is_named()
                && index < main
                && blame.is_users_module(frame, answer);
            let is_minor = match answer.module {
                Some(_) => answer.in_system && unresolved.reason == Reason::NoSymbol,
                None => index > main,
            };
            self.add(ModuleTally {
                module: answer.module.clone(),
                frames: if is_remark { 0 } else { 1 },
                unresolved: unresolved.clone(),
                is_minor,
            });
        }
    }

    pub fn merge(&mut self, other: Self) {
        other.modules.into_iter().for_each(|tally| self.add(tally));
        other.unverified.iter().for_each(|file| self.add_unverified(file));
        other.advice.iter().for_each(|advice| self.advise(advice));
        self.guessed = self.guessed.take().or(other.guessed);
        self.suspect = self.suspect.take().or(other.suspect);
        self.retracted = self.retracted.take().or(other.retracted);
        self.untold += other.untold;
        self.has_answers |= other.has_answers;
        self.has_unresolved |= other.has_unresolved;
    }

    pub fn advise(&mut self, advice: &str) {
        if self.advice.len() < limits::MESSAGES && !self.advice.iter().any(|it| it == advice) {
            self.advice.push(advice.into());
        }
    }

    fn add_unverified(&mut self, file: &Arc<str>) {
        if self.unverified.len() < limits::MESSAGES && !self.unverified.contains(file) {
            self.unverified.push(Arc::clone(file));
        }
    }

    fn add(&mut self, new: ModuleTally) {
        let has_room = self.modules.len() < limits::MESSAGES;
        match self.modules.iter_mut().find(|tally| tally.module == new.module) {
            Some(tally) => {
                if tally.unresolved.reason == Reason::NoSymbol || tally.frames == 0 {
                    tally.unresolved = new.unresolved;
                }
                tally.frames += new.frames;
                tally.is_minor &= new.is_minor;
            }
            None if has_room => self.modules.push(new),
            None => self.untold += new.frames,
        }
    }

    /// Some module of the user's own was not found.
    pub fn lacks_module(&self) -> bool {
        self.has_unresolved
            && self
                .modules
                .iter()
                .any(|tally| tally.module.is_some() && tally.unresolved.reason == Reason::NotFound)
    }

    pub fn tell(&self, messages: &Messages) {
        if let Some(place) = &self.guessed {
            messages.say(format!("{place}: the format of these frames was guessed; --explain shows how, and --no-guess leaves them"));
        }
        if let Some(place) = &self.suspect {
            messages.say(format!("{place}: these lines look like frames in an unknown format; pass the binaries that ran, or --pattern"));
        }
        if let Some(place) = &self.retracted {
            messages.say(format!("{place}: these frames were answered during a pause, from a file that the rest of their report does not fit; symbolize the saved log again"));
        }
        let told = self.modules.iter().filter(|tally| !(tally.is_minor && self.has_answers));
        for ModuleTally { module, frames, unresolved, .. } in told {
            let name = match module {
                Some(path) => printable(base_name(path.as_bytes())),
                None => "(no module)".into(),
            };
            let frames = counted((*frames).max(1), "frame");
            messages.about(&name, format_args!("{frames} not symbolized: {}", advice(unresolved)));
        }
        for file in &self.unverified {
            messages.about(file, "used unverified: for some frames, nothing in the log shows that it is the build that ran");
        }
        self.advice.iter().for_each(|advice| messages.say(advice));
        if self.untold > 0 {
            let (frames, limit) = (counted(self.untold, "frame"), limits::MESSAGES);
            messages.say(format!("{frames} not symbolized in other modules, past the limit of {limit} messages; --format json has every reason"));
        }
    }
}

/// Text may only look like a frame, unless it gets an answer or a file is refused for it.
fn is_sure_frame(frame: &Frame, answer: &Answer) -> bool {
    !frame.doubtful || !answer.symbols.is_empty() || answer.reason() == Some(Reason::WrongBuild)
}

/// Whether none of its frames is sure, and too few of them name a module to make a stack.
fn may_be_prose(trace: &Trace) -> bool {
    let mut frames = trace.frames.iter().zip(&trace.answers);
    !frames.any(|(frame, answer)| is_sure_frame(frame, answer))
        && trace.answers.iter().filter(|answer| answer.module.is_some()).count() < STACK_FRAMES
}
