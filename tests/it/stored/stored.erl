%% Writes each stored format, or checks that what a run wrote opens whole. The files beside this one
%% came from `erlcast run stored.erl write` with version 0.1.0, and are never written again.
-module(stored).
-export([main/1]).

-record #point{x = 0, y = 0}.
-export_record([point]).

main(["write"]) ->
    Terms = plain() ++ identifiers() ++ [adder(3)],
    ok = file:write_file("terms.bin", [term_to_binary(Terms, Style) || Style <- styles()]),
    ok = file:write_file("hashes.bin", term_to_binary(lists:map(fun hashes/1, keys(Terms)))),
    {ok, Dets} = dets:open_file(keys, [{file, "keys.dets"}]),
    ok = dets:insert(Dets, dets_rows(Terms)),
    ok = dets:close(Dets),
    {ok, Log} = disk_log:open([{name, items}, {file, "items.disk_log"}]),
    ok = disk_log:log_terms(Log, Terms),
    ok = disk_log:close(Log),
    Table = ets:new(rows, [ordered_set]),
    ets:insert(Table, lists:enumerate(Terms)),
    ok = ets:tab2file(Table, "rows.ets", [{extended_info, [md5sum, object_count]}]);
main(["check"]) ->
    {ok, Bytes} = file:read_file("terms.bin"),
    [Terms | Others] = decode_all(Bytes),
    Rows = lists:enumerate(Terms),
    {Plain, Rest} = lists:split(length(plain()), Terms),
    report(plain_terms, Plain, plain()),
    report(other_terms, lists:map(fun describe/1, Rest), described()),
    report(styles, Others, [Terms || _ <- tl(styles())]),
    report(encoded_again, [is_among(Key, Bytes) || Key <- keys(Terms)], [true || _ <- keys(Terms)]),
    {ok, Hashes} = file:read_file("hashes.bin"),
    report(hashes, lists:map(fun hashes/1, keys(Terms)), binary_to_term(Hashes)),

    {ok, Dets} = dets:open_file(keys, [{file, "keys.dets"}, {access, read}, {repair, false}]),
    report(dets, lists:append([dets:lookup(Dets, Key) || Key <- keys(Terms)]), dets_rows(Terms)),
    {ok, Log} = disk_log:open([{name, items}, {file, "items.disk_log"}, {mode, read_only}]),
    report(disk_log, items(Log, start), Terms),
    {ok, Table} = ets:file2tab("rows.ets", [{verify, true}]),
    report(ets, ets:tab2list(Table), Rows).

styles() -> [[], [compressed], [{minor_version, 0}], [{minor_version, 1}], [deterministic], [local]].

plain() ->
    [0, 255, -1, 1 bsl 31, -(1 bsl 59), 1 bsl 64, -(7 bsl 2100), 1.5, -1.0e300, 5.0e-324,
     atom, 'é', '世界', [], "text", [256, 1000], [a | b], {}, {a, {b, []}},
     list_to_tuple(lists:seq(1, 256)), <<>>, <<"bytes">>, <<5:3>>, <<1, 2, 3:7>>,
     binary:copy(<<"long">>, 40), #{}, #{a => 1, "b" => 2.0, 3 => {c}},
     maps:from_keys(lists:seq(1, 40), x), #{list_to_atom([C]) => C || C <- lists:seq($A, $z)},
     #point{x = 1, y = [two]}, fun lists:sum/1, fun absent:function/2].

identifiers() ->
    Early = make_ref(),
    %% One whose id no longer fits in the first word of the format.
    Late = lists:last([make_ref() || _ <- lists:seq(1, 300_000)]),
    [Early, Late, alias(), atomics:new(1, []), list_to_pid("<0.77.1>"), list_to_port("#Port<0.9>")].

adder(Step) -> fun(Number) -> Number + Step end.

%% All but the local fun, whose hash even version 0.1.0 did not find again in its next run.
keys(Terms) -> lists:droplast(Terms).

dets_rows(Terms) -> [{Key, Index, lists:last(Terms)} || {Index, Key} <- lists:enumerate(keys(Terms))].

is_among(Term, Bytes) ->
    <<131, Encoded/binary>> = term_to_binary(Term),
    binary:match(Bytes, Encoded) =/= nomatch.

describe(Term) when is_reference(Term) -> {reference, node(Term)};
describe(Term) when is_pid(Term) -> pid_to_list(Term);
describe(Term) when is_port(Term) -> port_to_list(Term);
describe(Term) when is_function(Term, 1) -> [erlang:fun_info(Term, Key) || Key <- [module, env]].

described() ->
    lists:duplicate(4, {reference, node()})
        ++ ["<0.77.1>", "#Port<0.9>", [{module, ?MODULE}, {env, [3]}]].

hashes(Term) -> {erlang:phash2(Term), erlang:phash2({Term, [Term]}, 1 bsl 32)}.

decode_all(<<>>) ->
    [];
decode_all(Bytes) ->
    {Term, Used} = binary_to_term(Bytes, [used]),
    [Term | decode_all(binary:part(Bytes, Used, byte_size(Bytes) - Used))].

items(Log, Continuation) ->
    case disk_log:chunk(Log, Continuation) of
        eof -> [];
        {Next, Items} -> Items ++ items(Log, Next)
    end.

report(Name, Found, Expected) ->
    Pairs = lists:zip(Found, Expected, {pad, {missing, missing}}),
    io:format("~w: ~w, wrong: ~W~n", [Name, length(Pairs), [P || {A, B} = P <- Pairs, A =/= B], 30]).
