//! Compiles the variadic functions of the NIF API, which stable Rust cannot define.

fn main() {
    const SOURCE: &str = "src/natives/nif/variadic.c";
    println!("cargo::rerun-if-changed={SOURCE}");
    // A program for Windows loads no NIF.
    if std::env::var_os("CARGO_CFG_WINDOWS").is_some() {
        return;
    }
    cc::Build::new().file(SOURCE).compile("erlcast_nif_variadic");
}
