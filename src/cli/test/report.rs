//! What a program of tests reports at its end. `erlcast_run_tests.erl` has the form.

use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use erlcast::term::{Atom, Term, etf};

/// The run of one framework.
#[derive(Default)]
pub(super) struct Report {
    pub(super) has_passed: bool,
    /// What kept the tests from running to their end. The user has not been told yet.
    pub(super) error: Option<String>,
    pub(super) results: Vec<TestResult>,
    pub(super) lines: Vec<LineCount>,
}

pub(super) struct TestResult {
    pub(super) suite: String,
    pub(super) name: String,
    pub(super) outcome: Outcome,
    pub(super) duration: Duration,
    /// Why it did not pass.
    pub(super) details: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Passed,
    Failed,
    /// At its own wish, which is no failure.
    Skipped,
    /// Something else kept it from passing or failing, such as its setup.
    Cancelled,
}

/// How often a line has run.
pub(super) struct LineCount {
    pub(super) module: Atom,
    pub(super) line: u64,
    pub(super) count: u64,
}

impl Report {
    /// The report in a file, unless the program has not written all of it.
    pub(super) fn read(path: &Path) -> Option<Report> {
        let term = etf::decode(&std::fs::read(path).ok()?).ok()?;
        let [verdict, results, lines] = term.as_tuple()? else { return None };
        Some(Report {
            has_passed: verdict.is_atom("ok"),
            error: verdict.as_tuple().and_then(|parts| text(parts.last()?)),
            results: results.as_list()?.iter().map(TestResult::read).collect::<Option<_>>()?,
            lines: lines.as_list()?.iter().map(LineCount::read).collect::<Option<_>>()?,
        })
    }

    /// That of a program which has left none.
    pub(super) fn cut_short(status: ExitStatus) -> Report {
        let error = format!("the program ended before the tests did, with {status}");
        Report { error: Some(error), ..Report::default() }
    }
}

impl TestResult {
    fn read(term: &Term) -> Option<TestResult> {
        let [suite, name, outcome, microseconds, details] = term.as_tuple()? else { return None };
        let outcome = match outcome.as_atom()?.as_str() {
            "passed" => Outcome::Passed,
            "failed" => Outcome::Failed,
            "skipped" => Outcome::Skipped,
            _ => Outcome::Cancelled,
        };
        let duration = Duration::from_micros(number(microseconds).unwrap_or_default());
        let (suite, name, details) = (text(suite)?, text(name)?, text(details)?);
        Some(TestResult { suite, name, outcome, duration, details })
    }
}

impl LineCount {
    fn read(term: &Term) -> Option<LineCount> {
        let [module, line, count] = term.as_tuple()? else { return None };
        let module = module.as_atom()?.clone();
        Some(LineCount { module, line: number(line)?, count: number(count)? })
    }
}

fn text(term: &Term) -> Option<String> {
    Some(String::from_utf8_lossy(term.as_binary()?).into_owned())
}

fn number(term: &Term) -> Option<u64> {
    term.as_int()?.try_into().ok()
}
