//! The `erlcast` command.

mod cli;

/// The compiler makes many small allocations on several threads, which glibc's is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
