//! What a build shows of itself: diagnostics, a bar and timings.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use erlcast::db::Database;
use erlcast::db::queries::{self, Loading, ModuleId, Origin};
use erlcast::driver::{Event, Executable, Phase, Report};
use erlcast::report::{self, Format};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::options::MessageFormat;
use super::terminal::{print, say};

/// How long a build takes before it shows its progress.
const PATIENCE: Duration = Duration::from_millis(500);
/// How many diagnostics of one build come with their source. Each of those reads its whole file.
const DETAILED: usize = 1_000;

/// Shows the events of one build.
pub(super) struct Reporter {
    db: Mutex<Database>,
    format: Format,
    /// The number of diagnostics so far.
    shown: AtomicUsize,
    bar: ProgressBar,
    /// When the bar is to appear, if standard error is a terminal.
    due: Option<Instant>,
}

impl Reporter {
    pub(super) fn new(db: Database, format: MessageFormat) -> Reporter {
        let is_terminal = io::stderr().is_terminal();
        let is_plain = std::env::var_os("NO_COLOR").is_some_and(|it| !it.is_empty());
        let format = match format {
            MessageFormat::Human if is_terminal && !is_plain => Format::Coloured,
            MessageFormat::Human => Format::Human,
            MessageFormat::Short => Format::Short,
            MessageFormat::Json => Format::Json,
        };
        let style = ProgressStyle::with_template("{msg:>9} [{bar:40}] {percent:>3}% {elapsed}");
        let style = style.expect("the template is well formed").progress_chars("=> ");
        let bar = ProgressBar::hidden().with_style(style);
        Reporter {
            db: Mutex::new(db),
            format,
            shown: AtomicUsize::new(0),
            bar,
            due: is_terminal.then(|| Instant::now() + PATIENCE),
        }
    }

    pub(super) fn on(&self, event: Event) {
        match event {
            Event::Diagnostic(diagnostic) => {
                let Ok(db) = self.db.lock() else { return };
                let is_late = self.shown.fetch_add(1, Ordering::Relaxed) >= DETAILED;
                let format = match self.format {
                    Format::Human | Format::Coloured if is_late => Format::Short,
                    format => format,
                };
                let text = report::render(&*db, diagnostic, format);
                self.bar.suspend(|| match self.format {
                    Format::Json => _ = print(text.as_bytes()),
                    _ => say(&text),
                });
            }
            Event::Phase(phase) => {
                self.bar.set_message(phase.name());
                self.bar.set_position(0);
                self.bar.set_length(0);
            }
            Event::Planned(weight) => self.bar.inc_length(weight),
            Event::Done(weight) => {
                if self.due.is_some_and(|due| Instant::now() > due) && self.bar.is_hidden() {
                    self.bar.set_draw_target(ProgressDrawTarget::stderr());
                }
                self.bar.inc(weight);
            }
            _ => {}
        }
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

pub(super) fn show_timings(reports: &[Report]) {
    for &Report { phase, time, total, fresh, .. } in reports {
        let things = match phase {
            Phase::Check => "files",
            Phase::Generate => "objects",
            Phase::Link => "pieces",
            _ => "functions",
        };
        let (name, seconds, reused) =
            (phase.name(), time.as_secs_f64(), total.saturating_sub(fresh));
        say(&format!("{name:<9}{seconds:>8.3} s  {things}: {fresh} done, {reused} reused\n"));
    }
    let total: Duration = reports.iter().map(|report| report.time).sum();
    say(&format!("{:<9}{:>8.3} s\n", "total", total.as_secs_f64()));
}

/// Says what is native, what else exists, and what can be replaced.
pub(super) fn show_contents(db: &Database, executable: &Executable) {
    let mut counts = BTreeMap::<&str, usize>::new();
    for (module, functions) in &executable.functions {
        let source = queries::source(db, ModuleId::new(db, module));
        let owner = match source.map(|source| source.origin) {
            Some(Origin::Input) | None => "of the inputs",
            Some(Origin::Library) => "reached in dependencies",
            Some(Origin::Otp) => "reached in OTP",
            Some(Origin::Shipped) => "of the runtime",
        };
        *counts.entry(owner).or_default() += functions;
    }
    let counts: Vec<_> = counts.iter().map(|(owner, count)| format!("{count} {owner}")).collect();
    say(&format!("native functions: {}\n", counts.join(", ")));
    say(&format!("applications: {}\n", executable.applications.join(", ")));
    let Loading { replaceable, reason, .. } = queries::loading(db);
    say(&format!("replaceable: {}, because {reason}\n", replaceable.name()));
}
