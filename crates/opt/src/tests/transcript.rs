//! What a batch of generated modules prints where it really runs, and what the interpreter expects.

use erlcast_abi::Word;
use erlcast_ir::Unit;
use erlcast_ir::interpret::{Interpreter, Stop};
use erlcast_term::{Mfa, Term};

use super::programs::RUNS;

const FUEL: u64 = 20_000;

/// The runs that the interpreter finishes, each with its outcome.
pub(super) struct Transcript(Vec<Run>);

struct Run {
    module: String,
    number: i64,
    outcome: Term,
}

impl Transcript {
    /// Interprets each run of each module.
    pub(super) fn of(modules: &[Vec<Unit>]) -> Transcript {
        let mut runs = Vec::new();
        for units in modules {
            let module = units[0].name.module.to_string();
            for number in 0..RUNS {
                let mut interpreter = Interpreter::new(units, Word::HOST, FUEL);
                match interpreter.call(&Mfa::new(&*module, "outcome", 1), vec![Term::Int(number)]) {
                    Ok(outcome) => {
                        runs.push(Run { module: module.clone(), number, outcome: plain(&outcome) });
                    }
                    Err(Stop::OutOfFuel) => {}
                    Err(stop) => panic!("run {number} of {module}: {stop:?}"),
                }
            }
        }
        assert!(runs.len() * 10 >= modules.len() * RUNS as usize * 9, "too many runs do not end");
        Transcript(runs)
    }

    /// The module `batch`, whose `main/1` prints a line for each run.
    pub(super) fn driver(&self) -> String {
        let call = |run: &Run| format!("{{fun {}:outcome/1, {}}}", run.module, run.number);
        let calls: Vec<_> = self.0.iter().map(call).collect();
        format!("{DRIVER}runs() -> [{}].\n", calls.join(",\n"))
    }

    /// Compares with what `batch` has printed. `source` gives the text of a module.
    #[track_caller]
    pub(super) fn check(&self, printed: &str, source: impl Fn(&str) -> String) {
        assert_eq!(printed.lines().count(), self.0.len(), "{printed}");
        for (run, line) in self.0.iter().zip(printed.lines()) {
            let real = line.parse::<Term>().unwrap().to_string();
            let Run { module, number, outcome } = run;
            assert_eq!(real, outcome.to_string(), "run {number} of\n{}", source(module));
        }
    }
}

const DRIVER: &str = r#"
-module(batch).
-export([main/1]).
main(_) ->
    register(self, self()),
    [io:format("~w~n", [plain(Outcome(Number))]) || {Outcome, Number} <- runs()].
plain(Fun) when is_function(Fun) -> a_fun;
plain([Head | Tail]) -> [plain(Head) | plain(Tail)];
plain(Tuple) when is_tuple(Tuple) -> list_to_tuple(plain(tuple_to_list(Tuple)));
plain(Map) when is_map(Map) -> #{plain(Key) => plain(Value) || Key := Value <- Map};
plain(Other) -> Other.
"#;

/// The term with an atom for each fun, as `plain/1` of the driver has it.
fn plain(term: &Term) -> Term {
    match term {
        Term::ExternalFun(_) => Term::atom("a_fun"),
        Term::List(list) => Term::list_with_tail(list.items.iter().map(plain), plain(&list.tail)),
        Term::Tuple(items) => Term::tuple(items.iter().map(plain)),
        Term::Map(pairs) => Term::map(pairs.iter().map(|(key, value)| (plain(key), plain(value)))),
        other => other.clone(),
    }
}
