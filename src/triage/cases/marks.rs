//! What a test runner's lines say of the open cases.

use super::Cases;
use crate::model::distance;
use crate::model::headline::{Headline, Reporter};
use crate::model::prefix::Prefix;
use crate::model::report::Report;
use crate::model::test_mark::{Runner, Step, TestMark};
use crate::triage::case::Case;
use crate::triage::crash::Crash;
use crate::triage::running::Within;
use crate::triage::verdicts::Weight;

impl Cases<'_> {
    pub(super) fn see_mark(&mut self, mark: &TestMark) {
        let within = self.tests.around(&mark.prefix);
        self.verdicts.note(mark, within.clone());
        self.count_vanished_runs();
        self.tests.note(mark);
        if mark.step == Step::Crashed {
            self.name_crashed_test(mark);
        } else if mark.runner == Runner::Outer && mark.step == Step::AllEnd {
            self.end_output(mark, &within);
        }
    }

    /// The latest crash was that of the test which `mark` names.
    fn name_crashed_test(&mut self, mark: &TestMark) {
        let prefix = Prefix::new(&mark.prefix);
        // A worker's headline may follow another's unfinished line, and so seem to have its prefix.
        let holds_mark = |case: &Case| {
            case.has_borrowed && case.crash.is_of_script() && mark.at.line <= case.end.line
        };
        if let Some(case) =
            self.open.iter_mut().rfind(|case| prefix.starts_with(&case.origin) || holds_mark(case))
            && mark.at.since(&case.end) <= distance::REPORT
        {
            case.crash.test.get_or_insert_with(|| mark.name.clone());
            self.verdicts.explain(Some(&mark.name), &case.lead, &case.within, Weight::Fatal);
        }
    }

    /// What follows an outer runner's `mark` is another test's output.
    fn end_output(&mut self, mark: &TestMark, within: &Within) {
        let prefix = Prefix::new(&mark.prefix);
        for case in self.open.iter_mut().filter(|case| case.awaits_output && case.lead == prefix) {
            case.awaits_output = false;
        }
        if self.echo.end(&prefix) {
            self.orphans.remove(&prefix);
        }
        // A checker that lets a program go on may have been told to stop it, if its report came last.
        if within.is_some()
            && let Some(case) =
                self.open.iter().rfind(|it| it.within == *within && !it.is_superseded)
            && mark.at.since(&case.end) <= distance::CLOSE
        {
            self.verdicts.explain(None, &prefix, within, Weight::ExitStatus);
        }
    }

    /// A runner that has ended without a word has died, whatever has become of the report.
    pub(super) fn count_vanished_runs(&mut self) {
        for run in std::mem::take(&mut self.verdicts.vanished) {
            let headline = Headline {
                text: format!("{} ended without a verdict", run.runner),
                test: run.test,
                ..Headline::new("no-verdict", Reporter::Launcher)
            };
            let mark = run.latest;
            let report = Report::at(Prefix::new(&mark.prefix), mark.at, mark.log_line);
            let crash = Crash::new(&headline, &report, self.blame);
            self.verdicts.explain(None, &report.lead, &run.within, Weight::Fatal);
            self.last_id += 1;
            let mut case = Case::new(self.last_id, crash, &headline, &report);
            // Nothing more can be said of it.
            case.reporters.extend([Reporter::Shell, Reporter::TestResult]);
            self.open.push_back(case);
        }
    }
}
