%% Calls of each kind for `patterns` to trace.
-module(chain).
-export([first/1, catcher/1, loop/1, build/1, lookup/1, sleep/0, through_fun/1, id/1]).

first(X) -> second(X), third(X), ok.
second(X) -> third(X).
third(X) -> ?MODULE:id(X).
id(X) -> X.

catcher(X) -> try middle(X) + 1 catch throw:Thrown -> {caught, Thrown} end.
middle(X) -> thrower(X) + 1.
thrower(0) -> 0;
thrower(X) -> throw(X).

loop(0) -> element(2, process_info(self(), stack_size)) < 100;
loop(N) -> loop(N - 1).

build(N) -> tuple_size(wrap(N)).
wrap(N) -> {N, N, N, ?MODULE:id({N})}.

lookup(Key) -> {get(Key), try atom_to_list(Key) catch error:badarg -> no_atom end, lists:reverse([1, 2], [Key])}.

sleep() -> receive after 50 -> ok end.

through_fun(X) -> lists:map(fun(Y) -> X + Y end, [1]).
