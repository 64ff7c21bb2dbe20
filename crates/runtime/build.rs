//! Compiles the variadic functions of the NIF API, which stable Rust cannot define.

fn main() {
    const SOURCE: &str = "src/natives/nif/variadic.c";
    println!("cargo::rerun-if-changed={SOURCE}");
    cc::Build::new().file(SOURCE).compile("erlcast_nif_variadic");
}
