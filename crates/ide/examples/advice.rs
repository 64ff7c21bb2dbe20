//! Prints what the editor says of each file under some folders beyond what `erlc` would, so that a
//! change to those checks can be read for false alarms.
//!
//! ```text
//! cargo run --release -p erlcast-ide --example advice FOLDER...
//! ```
//!
//! It runs the scripts and parse transforms of those folders.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use erlcast_db::Cache;
use erlcast_ide::{Config, Trust, Workspace};
use erlcast_project::Otp;

fn main() -> Result<(), Box<dyn Error>> {
    let roots = std::env::args_os().skip(1).map(|folder| Path::new(&folder).canonicalize());
    let mut config = Config::default();
    (config.otp, config.cache, config.trust) =
        (Some(Otp::find()?), Some(Cache::find()?), Trust::All);
    let mut workspace = Workspace::new(config, roots.collect::<Result<_, _>>()?);
    workspace.complaints().iter().for_each(|complaint| eprintln!("{complaint}"));

    let mut counts = BTreeMap::<_, usize>::new();
    let paths = workspace.analysis().own_paths();
    for path in paths {
        let analysis = workspace.analysis();
        let file = analysis.file(&path);
        let (text, mut found) = (analysis.text(file)?, analysis.diagnostics(file)?);
        *counts.entry("files").or_default() += 1;
        *counts.entry("files with errors").or_default() +=
            usize::from(found.iter().any(|it| it.is_error()));
        found.retain(|it| matches!(it.code, "undefined_module" | "undefined_remote_function"));
        for diagnostic in found.into_iter().chain(analysis.remarks(file)?) {
            let line = text[..diagnostic.primary.span.start as usize].split('\n').count();
            println!("{}:{line}: {}: {}", path.display(), diagnostic.code, diagnostic.title);
            *counts.entry(diagnostic.code).or_default() += 1;
        }
        drop(analysis);
        // A change lets the workspace forget the trees that it no longer needs.
        workspace.set_text(Path::new("/progress.txt"), &counts["files"].to_string());
    }
    println!("{counts:?}");
    Ok(())
}
