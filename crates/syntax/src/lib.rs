//! Lexer, preprocessor and parser for Erlang.
