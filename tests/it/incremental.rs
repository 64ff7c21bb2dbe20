//! How much an edit makes a new process do, and what becomes of the file that it replaces.

use std::fs;
use std::io::Read;
use std::process::Command;

use expect_test::expect;

use crate::process::finish;
use crate::project::Project;

/// A `main` that calls each of some modules, which all call `hub`.
struct Program {
    project: Project,
    inputs: String,
}

impl Program {
    fn new(modules: usize) -> Program {
        let project = Project::new("");
        // The folder's name keeps the cache from having met this code.
        let salt = format!("{:?}", project.folder());
        let many: Vec<_> = (0..200).map(|n| format!("{{X, {n}}}")).collect();
        let hub = format!(
            "-module(hub). -export([big/1, small/1]).\n\
             big(X) -> put({salt}, [{}]), {{first, 100}}.\n\
             small(X) -> {{X, 0}}.\n",
            many.join(", ")
        );
        project.write("hub.erl", hub);
        let mut inputs = String::from("main.erl hub.erl");
        for at in 0..modules {
            let text = format!("-module(m{at}). -export([f/1]). f(X) -> hub:big({{X, {at}}}).");
            project.write(&format!("m{at}.erl"), text);
            inputs += &format!(" m{at}.erl");
        }
        let main = "-module(main). -export([main/1]). main(X) -> io:format(\"~w\", [m0:f(X)]).";
        project.write("main.erl", main);
        let program = Program { project, inputs };
        program.build("main");
        program
    }

    /// Builds `output`, and says how much work that was.
    #[track_caller]
    fn build(&self, output: &str) -> String {
        let mut command =
            self.project.command(&format!("build -O0 --timings {} -o {output}", self.inputs));
        let ended = finish(command.env("ERLCAST_LOG", "debug"), b"");
        assert_eq!(ended.status, Some(0), "{}", ended.stderr);
        assert!(!ended.stderr.contains("cannot append"), "{}", ended.stderr);
        let done =
            ended.stderr.lines().filter_map(|line| line.split_once(" s  ")?.1.split(',').next());
        let read = ended.stderr.split("summaries of functions read=").nth(1).unwrap();
        let walks = ended.stderr.matches("walking").count();
        let done = done.collect::<Vec<_>>().join(", ").replace(" done", "");
        format!("{done}, summaries read: {}, walks: {walks}", read.lines().next().unwrap())
    }

    #[track_caller]
    fn edit(&self, old: &str, new: &str) -> String {
        self.project.edit("hub.erl", old, new);
        self.build("main")
    }

    fn run(&self, name: &str) -> String {
        finish(&mut Command::new(self.project.path(name)), b"").transcript()
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.project.path(name)).unwrap()
    }
}

#[test]
fn edit_takes_the_same_work_however_many_modules_call_it() {
    let [small, large] = [2, 12].map(|modules| {
        let program = Program::new(modules);
        program.edit("100}.", "101}.");
        let work = program.edit("101}.", "102}.");
        assert_eq!(program.run("main"), "{first,102}");
        work
    });
    assert_eq!(small, large);
    expect![
        "files: 1, functions: 4, functions: 4, objects: 1, pieces: 2, summaries read: 25, walks: 0"
    ]
    .assert_eq(&large);
}

#[test]
fn new_export_and_new_atom_leave_the_callers_alone() {
    let program = Program::new(6);
    let work = program.edit("small/1]).", "small/1, more/0]). more() -> unheard_of.");
    assert!(work.starts_with("files: 1, functions: 5, functions: 5,"), "{work}");
    assert_eq!(program.run("main"), "{first,100}");
}

#[test]
fn new_module_is_compiled_with_only_those_that_waited_for_it() {
    let mut program = Program::new(6);
    program.project.edit("main.erl", "m0:f(X)", "try late:f(X) catch error:Why -> Why end");
    program.build("main");
    assert_eq!(program.run("main"), "undef");

    program.project.write("late.erl", "-module(late). -export([f/1]). f(_) -> here.");
    program.inputs += " late.erl";
    let work = program.build("main");
    assert!(work.starts_with("files: 1, functions: 4, functions: 4,"), "{work}");
    assert_eq!(program.run("main"), "here");
}

#[test]
fn replaced_file_is_left_alone_while_anything_else_has_it() {
    let program = Program::new(1);
    let path = program.project.path("main");
    let first = program.bytes("main");
    fs::hard_link(&path, program.project.path("linked")).unwrap();
    program.edit("100}.", "101}.");

    let (second, mut reader) = (program.bytes("main"), fs::File::open(&path).unwrap());
    program.edit("101}.", "102}.");
    program.edit("102}.", "103}.");
    program.edit("103}.", "104}.");
    let mut read = Vec::new();
    reader.read_to_end(&mut read).unwrap();
    assert!(read == second && program.bytes("linked") == first);
    assert_eq!(program.run("main"), "{first,104}");
}

#[test]
fn output_that_something_has_changed_is_not_built_upon() {
    let program = Program::new(1);
    let damage = || {
        let mut bytes = program.bytes("main");
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        fs::write(program.project.path("main"), bytes).unwrap();
    };
    let whole = program.bytes("main");
    damage();
    program.build("main");
    assert!(program.bytes("main") == whole);

    damage();
    program.edit("100}.", "101}.");
    program.edit("101}.", "100}.");
    assert!(program.bytes("main") == whole);
}

#[test]
fn tools_find_its_functions_and_can_strip_it() {
    let program = Program::new(1);
    let ended = program.project.shell("nm main | grep -c ' T hub:big/1$'; strip main; ./main");
    assert_eq!(ended.transcript(), "1\n{first,100}");
}
