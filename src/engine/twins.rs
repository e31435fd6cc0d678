//! Builds that fit a trace equally well. That is an ambiguity only where their answers differ.

use super::fit::Fit;
use super::vote::Vote;
use crate::model::answer::{Reason, Remedy, Unresolved};
use crate::model::source::SourceFrame;
use crate::symbols::resolve::Module;

/// `fit` without the frames for which one of its `twins` has another answer. `Err` if those are all.
pub fn join(mut fit: Fit, twins: Vec<Fit>) -> Result<Fit, Unresolved> {
    for twin in twins {
        let differing = differing(&fit, &twin, is_same_answer);
        let why = ambiguous(&fit.module, &twin.module);
        if differing.len() == fit.spots.len() {
            return Err(why);
        }
        fit.withheld.extend(differing.into_iter().map(|index| (index, why.clone())));
        fit.twins.push(twin);
    }
    Ok(fit)
}

pub fn is_same_answer(one: &[SourceFrame], other: &[SourceFrame]) -> bool {
    fn shown(frame: &SourceFrame) -> impl PartialEq {
        (frame.function(), frame.file(), frame.line(), frame.column())
    }
    one.iter().map(shown).eq(other.iter().map(shown))
}

/// The frames of `fit` whose answers in `other` are not the same by `is_same`.
pub fn differing(
    fit: &Fit,
    other: &Fit,
    is_same: impl Fn(&[SourceFrame], &[SourceFrame]) -> bool,
) -> Vec<usize> {
    let answer = |fit: &Fit, index: usize| {
        let position = fit.spots.binary_search_by_key(&index, |spot| spot.index).ok()?;
        let site =
            Some(fit.site(position)).filter(|_| fit.reading.votes[position].0 != Vote::Stray)?;
        Some(fit.module.lookup(site.lookup_address()))
    };
    let differs = |&index: &usize| match (answer(fit, index), answer(other, index)) {
        (Some(one), Some(other)) => !is_same(&one.frames, &other.frames),
        _ => true,
    };
    fit.spots.iter().map(|spot| spot.index).filter(differs).collect()
}

pub fn ambiguous(one: &Module, other: &Module) -> Unresolved {
    if one.path == other.path {
        let message = format!("several slices of {} fit", one.path);
        return Unresolved::new(Reason::Ambiguous, message).remedied_by(Remedy::ChooseSlice);
    }
    let message = format!("both {} and {} fit; pass only the one that ran", one.path, other.path);
    Unresolved::new(Reason::Ambiguous, message)
}
