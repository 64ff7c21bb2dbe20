//! An ahead-of-time compiler for Erlang/OTP 29.
