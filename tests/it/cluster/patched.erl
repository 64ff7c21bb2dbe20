-module(patched).
-export([answer/0]).

answer() -> before.
