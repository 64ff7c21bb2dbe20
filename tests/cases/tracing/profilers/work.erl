%% Something for the profilers to measure.
-module(work).
-export([run/1]).

run(N) -> total(pairs(N), 0).

pairs(0) -> [];
pairs(N) -> [{N, N} | pairs(N - 1)].

total([], Sum) -> Sum;
total([{A, B} | Rest], Sum) -> total(Rest, Sum + A + B).
