//! `erlcast test`.

mod coverage;
mod ex_unit;
mod junit;
mod report;

use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Args;
use clap::error::ErrorKind;
use erlcast::db::queries::{self, ModuleId};
use erlcast::db::{Database, Db};
use erlcast::driver::{Error, write_output};
use erlcast::project::{Framework, Goal, TestPlan, Tests, private};
use erlcast::syntax::{FileId, parse_term};
use erlcast::term::{Atom, Term, etf};

use self::coverage::Coverage;
use self::report::{Outcome, Report};
use super::options::{Program, Sources, one_of};
use super::session::Session;
use super::terminal::{print, say};

const FRAMEWORKS: [Framework; 2] = [Framework::EUnit, Framework::CommonTest];

#[derive(Args)]
pub(super) struct Test {
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    program: Program,
    /// Arguments of `mix test`, for ExUnit
    #[arg(last = true, value_name = "ARGUMENT")]
    mix_arguments: Vec<String>,
}

/// Which tests run, and in what surroundings.
#[derive(Args)]
#[command(next_help_heading = "Choosing tests")]
struct Choice {
    /// Run only the tests of one framework
    #[arg(long, value_name = "NAME", value_parser = one_of(&FRAMEWORKS, Framework::name))]
    framework: Option<Framework>,
    /// Run the EUnit tests of MODULE, with those of MODULE_tests
    #[arg(short = 'm', long, value_name = "MODULE", value_delimiter = ',')]
    module: Vec<Atom>,
    /// Run a Common Test suite, by its name or its path
    #[arg(long, value_name = "SUITE", value_delimiter = ',')]
    suite: Vec<PathBuf>,
    /// Run a group of the suite. `[outer,inner]` is a path of groups
    #[arg(long, value_name = "GROUP", requires = "suite", value_parser = groups)]
    group: Vec<Term>,
    /// Run only the cases, tests and generators that are called NAME
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    case: Vec<Atom>,
    /// Run only the tests whose `module:function` contains TEXT
    #[arg(short = 'f', long, value_name = "TEXT")]
    filter: Vec<String>,
    /// Run the tests in DIR
    #[arg(long, value_name = "DIR", value_delimiter = ',')]
    dir: Vec<PathBuf>,
    /// Run a specification of Common Test's
    #[arg(long, value_name = "FILE", value_delimiter = ',', conflicts_with_all = ["suite", "dir"])]
    spec: Vec<PathBuf>,
    /// Configure the applications with a sys.config, after those that the project names
    #[arg(long, alias = "sys_config", value_name = "FILE", value_delimiter = ',')]
    sys_config: Vec<PathBuf>,
    /// Give Common Test a configuration file, in the place of those that the project names
    #[arg(long, value_name = "FILE", value_delimiter = ',')]
    ct_config: Vec<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Results")]
struct Output {
    /// Name each test as it runs, and show all that Common Test prints
    #[arg(short = 'v', long)]
    verbose: bool,
    /// Write the results to FILE as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Show how many lines of each module ran, and write _build/test/cover/lcov.info
    #[arg(long, conflicts_with = "closed")]
    cover: bool,
    /// The same, and write FILE in the place of lcov.info
    #[arg(long, value_name = "FILE", conflicts_with = "closed")]
    lcov: Option<PathBuf>,
    /// Write Common Test's logs to DIR [default: _build/test/logs]
    #[arg(long, value_name = "DIR")]
    logdir: Option<PathBuf>,
}

impl Test {
    pub(super) fn run(mut self) -> Result<(), Error> {
        self.program.prefer_quick_build();
        self.program.refuse_start_of_tests();
        let frameworks = self.choice.frameworks();
        let session = Session::new(&self.sources, &self.program, self.goal(frameworks[0]))?;
        session.in_place().drive(|session| self.run_all(session, &frameworks))
    }

    fn run_all(&self, session: &mut Session, frameworks: &[Framework]) -> Result<(), Error> {
        if plan(session).is_ex_unit {
            return self.run_ex_unit(session);
        }
        if !self.mix_arguments.is_empty() {
            return Err(Error::Input("the arguments after `--` are for ExUnit".into()));
        }
        let mut reports = Vec::new();
        let mut coverage = Coverage::default();
        let mut warnings = Vec::new();
        for &framework in frameworks {
            // Finding out that a framework has nothing to run must not cost a build.
            let is_optional = frameworks.len() > 1 && !self.choice.names_tests_of(framework);
            let has_suites = plan(session).has_suites || !self.choice.dir.is_empty();
            if is_optional && framework == Framework::CommonTest && !has_suites {
                continue;
            }
            session.aim(self.goal(framework))?;
            if is_optional && framework == Framework::EUnit && has_suites && !has_eunit(session) {
                continue;
            }
            for warning in plan(session).warnings {
                if !warnings.contains(&warning) {
                    say(&format!("warning: {warning}\n"));
                    warnings.push(warning);
                }
            }
            let report = self.run_program(session)?;
            coverage.add(session.db(), &report);
            reports.push(report);
        }

        if let Some(path) = &self.output.junit {
            write(session.db(), path, &junit::render(&reports))?;
        }
        let mut verdict = self.verdict(&reports);
        // As under rebar3, a failure leaves things as they are, to be looked at.
        if verdict.is_ok() && plan(session).has_post_hooks {
            verdict = session.finish_tests();
        }
        let has_results = reports.iter().any(|report| !report.results.is_empty());
        if self.output.wants_coverage() && has_results {
            let plan = plan(session);
            let lcov = self.output.lcov.clone().unwrap_or(plan.cover_folder.join("lcov.info"));
            print(coverage.summary().as_bytes())?;
            write(session.db(), &lcov, &coverage.lcov())?;
            return verdict.and_then(|()| coverage.require(plan.min_coverage));
        }
        verdict
    }

    fn goal(&self, framework: Framework) -> Goal {
        let mut tests = Tests::default();
        tests.framework = framework;
        tests.cover = self.output.wants_coverage();
        tests.folders.clone_from(&self.choice.dir);
        if framework == Framework::CommonTest {
            // A suite that is named by its path may be in a folder that the project does not name.
            let folders = self.choice.suite.iter().filter_map(|suite| suite.parent());
            tests.folders.extend(folders.filter(|folder| folder.is_dir()).map(Path::to_owned));
            tests.specs.clone_from(&self.choice.spec);
        }
        Goal::Tests(tests)
    }

    /// Builds and runs the program that `session` is aimed at.
    fn run_program(&self, session: &Session) -> Result<Report, Error> {
        let program = absolute(&session.build()?.path);
        let temporary = std::env::temp_dir();
        let folder =
            private::temporary_folder(&temporary).map_err(Error::io("write to", &temporary))?;
        let [request, report] =
            ["request", "report"].map(|name| absolute(&folder.path().join(name)));
        std::fs::write(&request, etf::encode(&self.request()))
            .map_err(Error::io("write", &request))?;

        let mut command = Command::new(&program);
        command.arg(&request).arg(&report).current_dir(plan(session).folder);
        // `slave` starts the program of this name, which must not be the tests again.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::arg0(&mut command, "erl");
        end_with_this_process(&mut command);
        let status = command.status().map_err(Error::io("run", &program))?;
        Ok(Report::read(&report).unwrap_or_else(|| Report::cut_short(status)))
    }

    /// What `erlcast_run_tests` takes.
    fn request(&self) -> Term {
        let Choice { module, suite, group, case, filter, sys_config, ct_config, .. } = &self.choice;
        let atoms = |names: &[Atom]| Term::list(names.iter().cloned().map(Term::Atom));
        let bytes = |path: &PathBuf| Term::binary(absolute(path).as_os_str().as_encoded_bytes());
        let suites =
            suite.iter().map(|path| path.file_stem().unwrap_or_default().to_string_lossy());
        let groups = group.iter().flat_map(|groups| groups.as_list().unwrap_or_default());
        let fields = [
            ("modules", atoms(module)),
            ("suites", Term::list(suites.map(|name| Term::string(&name)))),
            ("groups", Term::list(groups.cloned())),
            ("cases", atoms(case)),
            ("filters", Term::list(filter.iter().map(|text| Term::string(text)))),
            ("verbose", Term::boolean(self.output.verbose)),
            ("sys_configs", Term::list(sys_config.iter().map(bytes))),
            ("ct_configs", Term::list(ct_config.iter().map(bytes))),
            ("logs", Term::list(self.output.logdir.iter().map(bytes))),
        ];
        Term::map(fields.map(|(key, value)| (Term::atom(key), value)))
    }

    fn verdict(&self, reports: &[Report]) -> Result<(), Error> {
        let mut errors: Vec<_> = reports.iter().filter_map(|it| it.error.as_deref()).collect();
        errors.dedup();
        if !errors.is_empty() {
            return Err(Error::Input(errors.join("\n")));
        }
        let results: Vec<_> = reports.iter().flat_map(|report| &report.results).collect();
        if reports.iter().any(|report| !report.has_passed) {
            // The frameworks have shown each failure, but a later one's success may have the last word.
            let is_last = reports.last().is_some_and(|report| !report.has_passed);
            let earlier = || Error::Input("some of the EUnit tests did not pass".into());
            return Err(if is_last { Error::Diagnostics(1) } else { earlier() });
        }
        if results.iter().any(|result| result.outcome == Outcome::Passed) {
            return Ok(());
        }
        let cases = self.choice.case.iter().map(Atom::as_str);
        let names: Vec<_> = cases.chain(self.choice.filter.iter().map(String::as_str)).collect();
        Err(Error::Input(if !results.is_empty() {
            "every test was skipped".into()
        } else if names.is_empty() {
            "there are no tests to run".into()
        } else {
            format!("no test matches `{}`", names.join("` or `"))
        }))
    }
}

impl Choice {
    /// The frameworks that may have something to run, of which there is at least one.
    fn frameworks(&self) -> Vec<Framework> {
        let named: Vec<_> = FRAMEWORKS.into_iter().filter(|&it| self.names_tests_of(it)).collect();
        match self.framework {
            Some(only) if named.iter().any(|&framework| framework != only) => {
                let message =
                    "`--module` is for EUnit, and `--suite` and `--spec` for Common Test\n";
                clap::Error::raw(ErrorKind::ArgumentConflict, message).exit()
            }
            Some(only) => vec![only],
            None if named.is_empty() => FRAMEWORKS.into(),
            None => named,
        }
    }

    fn names_tests_of(&self, framework: Framework) -> bool {
        match framework {
            Framework::EUnit => !self.module.is_empty(),
            _ => !self.suite.is_empty() || !self.spec.is_empty(),
        }
    }
}

impl Output {
    fn wants_coverage(&self) -> bool {
        self.cover || self.lcov.is_some()
    }
}

fn plan(session: &Session) -> TestPlan {
    session.test_plan().cloned().unwrap_or_default()
}

/// Whether EUnit would find a test. Suites need not even compile with its options.
fn has_eunit(session: &Session) -> bool {
    let db = session.db();
    let is_test = |(name, arity): &(Atom, u8)| {
        *arity == 0 && (name.ends_with("_test") || name.ends_with("_test_"))
    };
    let has_tests = |path: &PathBuf| {
        let module = ModuleId::new(db, queries::module_name(db, db.file(path)));
        queries::exports(db, module).keys().any(is_test)
    };
    plan(session).lists_eunit_tests || db.project().inputs(db).iter().any(has_tests)
}

/// A list of groups, as rebar3 reads them.
fn groups(text: &str) -> Result<Term, String> {
    let names = || Term::list(text.split(',').map(Term::atom));
    Ok(parse_term(FileId(0), &format!("[{text}]")).unwrap_or_else(|_| names()))
}

fn write(db: &Database, path: &Path, text: &str) -> Result<(), Error> {
    let folder = path.parent().unwrap_or(Path::new(""));
    std::fs::create_dir_all(folder).map_err(Error::io("make", folder))?;
    write_output(db, path, text.as_bytes(), false)
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

/// An editor or a CI job that stops erlcast means to stop the tests.
fn end_with_this_process(command: &mut Command) {
    #[cfg(target_os = "linux")]
    // SAFETY: `prctl` is a bare system call, which may be made between `fork` and `exec`.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
}
