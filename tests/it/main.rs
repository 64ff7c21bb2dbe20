//! End-to-end tests of the command and the library. Programs with OTP's own output as their
//! expectation are in `tests/cases`.

mod cache;
mod clock;
mod command_line;
mod debugging;
mod dump;
mod embedding;
mod faults;
mod fuzz;
mod inputs;
mod interpreter;
mod language_server;
mod library;
mod limits;
mod linking;
mod loading;
mod manual;
mod model;
mod networking;
mod packages;
mod process;
mod project;
mod projects;
mod reachability;
mod rebar3;
mod rebuilds;
mod running;
mod services;
mod settings;
mod setup;
mod shell;
mod stored;
mod streams;
mod targets;
mod testing;
mod transforms;
