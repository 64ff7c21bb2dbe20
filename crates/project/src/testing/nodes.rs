//! Tests that take part in distribution, or that start other nodes.

use std::path::Path;

use erlcast_term::Term;

use super::{Framework, Module, path_term};
use crate::config::pair;
use crate::layout::Layout;
use crate::reader::{Reader, stem};

pub(super) const MODULE: Module =
    ("erlcast_run_nodes", include_str!("../../erlang/erlcast_run_nodes.erl"));

/// How code starts a node that runs OTP's own `erl`.
const STARTS: [&str; 4] = ["peer:start", "slave:start", "CT_PEER", "test_server:start_"];

/// The macros of [`MODULE`], unless the tests can do without it.
pub(super) fn macros(
    reader: &Reader,
    layout: &mut Layout,
    framework: Framework,
    output: &Path,
) -> Option<[(&'static str, Term); 3]> {
    let mut node: Vec<_> = layout.config.list("dist_node").cloned().collect();
    if framework == Framework::CommonTest {
        node.extend(layout.config.get("ct_node").map(|name| pair("sname", name.clone())));
    }
    let starts_nodes = |text: String| STARTS.iter().any(|start| text.contains(start));
    // make has left a `.beam` file for each module where the tests expect it.
    let needs_beams = !layout.config.is_for_make()
        && layout.inputs.iter().any(|source| reader.text(source).is_some_and(starts_nodes));
    if node.is_empty() && !needs_beams {
        return None;
    }

    let folder = output.join("erlcast").join(framework.name());
    let mut libraries = Vec::new();
    for application in layout.applications.iter_mut().filter(|_| needs_beams) {
        let sources = application.modules.iter().filter(|path| layout.inputs.contains(path));
        let modules = Term::list(sources.map(|path| Term::Atom(stem(path))));
        if modules == Term::Nil {
            continue;
        }
        if application.properties.is_none() {
            libraries.push(pair("tests", modules));
            continue;
        }
        // Tests hand what `code:which/1` says to the other node.
        application.beam_folder = Some(folder.join(&application.name).join("ebin"));
        libraries.push(pair(&application.name, modules));
    }
    Some([
        ("NODE", Term::list(node)),
        ("LIBRARIES", Term::list(libraries)),
        ("LIBRARY_FOLDER", path_term(&folder)),
    ])
}
