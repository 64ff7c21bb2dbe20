-module(neighbour).
-export([present/0]).

present() -> private().

private() -> ok.
