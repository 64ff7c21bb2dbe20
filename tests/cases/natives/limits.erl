%% Each limit of a running program, from just within it and just past it.
-module(limits).
-export([main/1, id/1]).

main(_) ->
    Largest = (((id(1) bsl 4194239) - 1) bsl 1) + 1,
    show(integer, fun() -> Largest band 255 end),
    show(integer_sum, fun() -> Largest + 1 end),
    show(integer_negative, fun() -> -Largest - 1 end),
    show(integer_bnot, fun() -> bnot Largest end),
    show(integer_product, fun() -> Largest * id(2) end),
    show(integer_shift, fun() -> id(1) bsl id(1 bsl 70) end),
    show(integer_text, fun() -> binary_to_integer(binary:copy(<<"9">>, 1300000)) end),
    Bytes = id(binary:copy(<<255>>, 524288)),
    show(integer_external, fun() -> binary_to_term(<<131, 111, 524288:32, 0, Bytes/binary>>) > 0 end),
    show(atom, fun() -> length(atom_to_list(list_to_atom(lists:duplicate(255, 1000)))) end),
    show(atom_list, fun() -> list_to_atom(lists:duplicate(256, $a)) end),
    show(atom_binary, fun() -> binary_to_atom(binary:copy(<<"a">>, 256)) end),
    show(atom_external, fun() -> binary_to_term(<<131, 118, 256:16, (binary:copy(<<"a">>, 256))/binary>>) end),
    show(arity, fun() -> apply(id(?MODULE), id, lists:seq(1, 255)) end),
    show(arity_apply, fun() -> apply(id(?MODULE), id, lists:seq(1, 2000)) end),
    show(arity_fun, fun() -> erlang:make_fun(?MODULE, id, id(256)) end),
    show(tuple, fun() -> erlang:make_tuple(id(1 bsl 24), a) end),
    show(bits, fun() -> <<0:(id(1 bsl 64))>> end),
    show(bits_unit, fun() -> <<0:(id(1 bsl 58))/unit:256>> end),
    show(bits_copy, fun() -> binary:copy(Bytes, id(1 bsl 58)) end),
    show(float, fun() -> id(1.0e308) * 10 end).

show(Name, Fun) ->
    io:format("~w ~w~n", [Name, try Fun() catch error:Reason -> {error, Reason} end]).

id(X) -> X.
