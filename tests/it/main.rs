//! End-to-end tests of the command and the library. Programs with OTP's own output as their
//! expectation are in `tests/cases`.

mod cache;
mod command_line;
mod embedding;
mod fuzz;
mod inputs;
mod language_server;
mod library;
mod model;
mod networking;
mod process;
mod project;
mod projects;
mod reachability;
mod rebuilds;
mod services;
mod targets;
