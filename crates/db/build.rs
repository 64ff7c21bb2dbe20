//! Hashes the code that turns source text into final IR, for the keys of the cache.

use std::path::Path;

const FRONT_END: &[&str] =
    &["abi", "term", "syntax", "sema", "ir", "lower", "opt", "project", "db"];

fn main() {
    let package = std::env::var_os("CARGO_MANIFEST_DIR").expect("Cargo sets it");
    let hash = erlcast_stamp::sources(Path::new(&package), FRONT_END, |_| true);
    erlcast_stamp::define("FRONT_END", hash);
}
