%% Strings, tuples and bitstrings that differ early, late or not at all, however they are stored.
-module(shallow_comparisons).
-export([main/1, id/1]).

main(_) ->
    Long = binary:copy(<<"0123456789">>, 10),
    Bits = [<<B:N/bitstring, End:1>> || N <- [0, 7, 62, 63, 64, 127, 511, 512, 519], End <- [0, 1],
                                        <<B:N/bitstring, _/bitstring>> <- [Long]],
    Lists = ["", "a", "ab", "ac", [$a | b], [$a, 98.0], [$a | 98], [$a | 98.0], [-1], [a], ["a", "b"], ["a", "c"]],
    Tuples = [{}, {1}, {1.0}, {1, a}, {1, b}, {2, a}, {"a", 1}, {"a", 1.0}],
    Nested = [{1, {1, 2}}, {1, {1, 2.0}}, {1, {1, 3}}, {1, {1, {a}}}, {1, {0, 9, 9}}, {1, "ab"}, {1, "ac"}, {1, <<"a">>},
              {1, <<"b">>}, {1, 2.5}, {1, 1 bsl 70}, {1, abcdefgh1}, {1, abcdefgh2}, {{1, 2}, 1}, {{1, 2}, 2}, {{1, 3}, 0}],
    Terms = ?MODULE:id([<<>>, <<0>>, <<255>>, 1, 1.0, a, #{}] ++ Bits ++ Lists ++ Tuples ++ Nested),
    Table = fun(Store) -> [[verdict(A, Store(B)) || B <- Terms] || A <- Terms] end,
    Copied = Table(fun(Term) -> binary_to_term(term_to_binary(Term)) end),
    [Copied = Table(fun(Term) -> part(Term, Skip) end) || Skip <- [0, 3, 8]],
    [io:format("~s~n", [Row]) || Row <- Copied].

verdict(A, B) -> $0 + bit(A < B) + 2 * bit(A == B) + 4 * bit(A =:= B).

bit(true) -> 1;
bit(false) -> 0.

%% The same bits, in the midst of others.
part(Bits, Skip) when is_bitstring(Bits) ->
    Size = bit_size(Bits),
    <<_:Skip, Part:Size/bitstring, _/bitstring>> = ?MODULE:id(<<-1:Skip, Bits/bitstring, -1:8>>),
    Part;
part(Term, _) ->
    Term.

id(Term) -> Term.
