%% The built-in functions that are simplest to write in Erlang.
-module(erlcast_erlang).
-erlcast_overrides(erlang).
-export([display/1, display_string/2, memory/1, monitor_node/3, nodes/0, nodes/1, nodes/2]).
-export([dt_spread_tag/1, dt_restore_tag/1]).
-compile({no_auto_import, [nodes/0, nodes/1, nodes/2]}).

-define(FAIL(Reason, Arguments),
        erlang:error(Reason, Arguments, [{error_info, #{module => erl_erts_errors}}])).

-spec memory(atom() | [atom()]) -> non_neg_integer() | [{atom(), non_neg_integer()}].
memory(Wanted) ->
    All = erlang:memory(),
    Pair = fun(Type) -> {Type, _} = lists:keyfind(Type, 1, All) end,
    try
        if
            is_atom(Wanted) -> element(2, Pair(Wanted));
            true -> lists:map(Pair, Wanted)
        end
    catch
        error:_ -> ?FAIL(badarg, [Wanted])
    end.

%%% Without dynamic tracing there is no tag to pass on.

-spec dt_spread_tag(boolean()) -> true.
dt_spread_tag(_) -> true.

-spec dt_restore_tag(term()) -> true.
dt_restore_tag(_) -> true.

%%% Other nodes

-spec nodes() -> [node()].
nodes() ->
    [Node || {Node, visible, _} <- erlcast:connections()].

-spec nodes(atom() | [atom()]) -> [node()].
nodes(Kinds) ->
    try [Node || {Node, _, _} <- nodes_of(Kinds)] catch error:_ -> ?FAIL(badarg, [Kinds]) end.

-spec nodes(atom() | [atom()], map()) -> [{node(), map()}].
nodes(Kinds, Options) ->
    try
        Keys = maps:fold(fun wanted_keys/3, [], Options),
        [{Node, maps:with(Keys, #{connection_id => Id, node_type => Type})}
         || {Node, Type, Id} <- nodes_of(Kinds)]
    catch
        error:_ -> ?FAIL(badarg, [Kinds, Options])
    end.

wanted_keys(Key, true, Keys) when Key =:= connection_id; Key =:= node_type -> [Key | Keys];
wanted_keys(Key, false, Keys) when Key =:= connection_id; Key =:= node_type -> Keys.

nodes_of(Kinds) ->
    Types = node_types(Kinds),
    [Entry || {_, Type, _} = Entry <- erlcast:connections() ++ [{node(), this, undefined}],
              lists:member(Type, Types)].

node_types([]) -> [];
node_types([Kind | Rest]) when is_atom(Kind), is_list(Rest) -> node_types(Kind) ++ node_types(Rest);
node_types(connected) -> [visible, hidden];
node_types(known) -> [visible, hidden, known, this];
node_types(Type) when Type =:= visible; Type =:= hidden; Type =:= this -> [Type].

-spec monitor_node(node(), boolean(), [allow_passive_connect]) -> true.
monitor_node(Node, Flag, Options) ->
    try
        [] = lists:usort(Options) -- [allow_passive_connect],
        IsPassive = Flag =:= true andalso Options =/= [] andalso is_atom(Node) andalso is_alive(),
        case IsPassive andalso not lists:member(Node, nodes([this, connected]))
             andalso not net_kernel:passive_cnct(Node) of
            true -> self() ! {nodedown, Node}, true;
            false -> monitor_node(Node, Flag)
        end
    catch
        error:notalive -> ?FAIL(notalive, [Node, Flag, Options]);
        error:_ -> ?FAIL(badarg, [Node, Flag, Options])
    end.

%%% Output that passes by the io servers.

-spec display_string(stdout | stderr | stdin, string() | binary()) -> true.
display_string(Stream, Chars) ->
    File = case Stream of stdout -> 1; stdin -> 1; stderr -> 2; _ -> none end,
    IsFlat = is_binary(Chars) orelse io_lib:char_list(Chars),
    case File =/= none andalso IsFlat andalso erlcast:stdio_write(File, unicode, Chars) of
        ok -> true;
        _ -> ?FAIL(badarg, [Stream, Chars])
    end.

-spec display(term()) -> true.
display(Term) ->
    ok = erlcast:stdio_write(1, unicode, [text(Term), "\r\n"]),
    true.

text(Integer) when is_integer(Integer) -> integer_to_list(Integer);
text(Float) when is_float(Float) -> float_to_list(Float, [{scientific, 6}]);
text(Pid) when is_pid(Pid) -> pid_to_list(Pid);
text(Port) when is_port(Port) -> port_to_list(Port);
text(Reference) when is_reference(Reference) -> ref_to_list(Reference);
text(Fun) when is_function(Fun) -> erlang:fun_to_list(Fun);
text(Tuple) when is_tuple(Tuple) -> [${, elements(tuple_to_list(Tuple)), $}];
text(Map) when is_map(Map) ->
    ["#{", lists:join($,, [[text(Key), "=>", text(Value)] || Key := Value <- Map]), $}];
text(Atom) when is_atom(Atom) ->
    Name = atom_to_list(Atom),
    case is_bare(Name) of
        true -> Name;
        false -> quoted($', Name)
    end;
text(List) when is_list(List) ->
    case List =/= [] andalso is_printable(List) of
        true -> quoted($", List);
        false -> [$[, elements(List), $]]
    end;
text(Bits) when is_bitstring(Bits) ->
    Bytes = bitstring_to_list(Bits),
    case Bytes =/= [] andalso lists:all(fun(Byte) -> is_integer(Byte, $\s, $~) end, Bytes) of
        true -> ["<<", quoted($", Bytes), ">>"];
        false -> ["<<", lists:join($,, lists:map(fun segment/1, Bytes)), ">>"]
    end;
text(Record) ->
    io_lib:write(Record).

elements([]) -> [];
elements([Last]) -> text(Last);
elements([Head | Tail]) when is_list(Tail) -> [text(Head), $,, elements(Tail)];
elements([Head | Tail]) -> [text(Head), $|, text(Tail)].

segment(Byte) when is_integer(Byte) ->
    integer_to_list(Byte);
segment(Bits) ->
    <<Value:(bit_size(Bits))>> = Bits,
    [integer_to_list(Value), $:, integer_to_list(bit_size(Bits))].

is_bare([First | Rest]) when First >= $a, First =< $z; First >= $ß, First =< $ÿ ->
    lists:all(fun(C) -> is_integer(C, $a, $z) orelse is_integer(C, $A, $Z) orelse C =:= $_
                            orelse is_integer(C, $0, $9) orelse is_integer(C, $À, $ÿ)
              end, Rest);
is_bare(_) ->
    false.

is_printable([C | Rest]) when is_integer(C, $\s, $~); is_integer(C, 160, 255);
                              C =:= $\n; C =:= $\t; C =:= $\r ->
    is_printable(Rest);
is_printable(Rest) ->
    Rest =:= [].

quoted(Quote, Chars) ->
    Escape = fun($\n) -> "\\n";
                (C) when C =:= Quote -> [$\\, C];
                (C) -> C
             end,
    [Quote, lists:map(Escape, Chars), Quote].
