//! The lines that ran under any of the frameworks, as a table and as an lcov file.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

use erlcast::db::Database;
use erlcast::db::queries::{self, ModuleId};
use erlcast::driver::Error;
use erlcast::term::Atom;

use super::report::Report;

#[derive(Default)]
pub(super) struct Coverage(BTreeMap<Atom, Module>);

struct Module {
    /// Its whole path, unless it is generated and so is not on disk.
    source: Option<PathBuf>,
    /// How often each line with code has run.
    counts: BTreeMap<u64, u64>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    covered: usize,
    lines: usize,
}

impl Coverage {
    /// Adds the counts of a program that was built from `db`.
    pub(super) fn add(&mut self, db: &Database, report: &Report) {
        for line in &report.lines {
            let module = self.0.entry(line.module.clone()).or_insert_with(|| {
                let source = queries::source(db, ModuleId::new(db, &line.module));
                let source = source.and_then(|source| source.file.path(db).canonicalize().ok());
                Module { source, counts: BTreeMap::new() }
            });
            *module.counts.entry(line.line).or_default() += line.count;
        }
    }

    pub(super) fn summary(&self) -> String {
        let modules = self.0.iter().map(|(name, module)| (name.as_str(), module.tally()));
        let rows: Vec<_> = modules.chain([("Total", self.total())]).collect();
        let width =
            rows.iter().map(|(name, _)| name.chars().count()).fold("Module".len(), usize::max);
        let mut table = format!("\n  {:width$}  {:>7}  {:>7}\n", "Module", "Lines", "Covered");
        for (name, tally) in rows {
            _ = writeln!(table, "  {name:width$}  {:>7}  {:>6}%", tally.lines, tally.percent());
        }
        table
    }

    pub(super) fn lcov(&self) -> String {
        let mut text = String::new();
        for module in self.0.values() {
            let Some(source) = &module.source else { continue };
            _ = writeln!(text, "TN:\nSF:{}", source.display());
            for (line, count) in &module.counts {
                _ = writeln!(text, "DA:{line},{count}");
            }
            let Tally { covered, lines } = module.tally();
            _ = writeln!(text, "LF:{lines}\nLH:{covered}\nend_of_record");
        }
        text
    }

    /// Fails if less than `minimum` per cent of the lines have run.
    pub(super) fn require(&self, minimum: u8) -> Result<(), Error> {
        let percent = self.total().percent();
        if percent >= minimum.into() {
            return Ok(());
        }
        let message =
            format!("{percent}% of the lines are covered, and `min_coverage` is {minimum}");
        Err(Error::Input(message))
    }

    fn total(&self) -> Tally {
        let tallies = self.0.values().map(Module::tally);
        tallies.fold(Tally::default(), |sum, tally| Tally {
            covered: sum.covered + tally.covered,
            lines: sum.lines + tally.lines,
        })
    }
}

impl Module {
    fn tally(&self) -> Tally {
        let covered = self.counts.values().filter(|&&count| count > 0).count();
        Tally { covered, lines: self.counts.len() }
    }
}

impl Tally {
    /// Rounded down, so that 100 means every line.
    fn percent(self) -> usize {
        (100 * self.covered).checked_div(self.lines).unwrap_or(100)
    }
}
