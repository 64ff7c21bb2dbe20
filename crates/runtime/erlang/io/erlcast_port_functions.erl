%% `open_port/2`, and the built-in functions on any port.
-module(erlcast_port_functions).
-erlcast_overrides(erlang).
-export([open_port/2, port_call/2, port_call/3, port_close/1, port_command/2, port_command/3,
         port_connect/2, port_control/3, port_info/1, port_info/2]).
-compile({no_auto_import, [open_port/2, port_close/1, port_command/2, port_command/3,
                           port_connect/2, port_control/3]}).

-define(FAIL(Reason, Arguments),
        erlang:error(Reason, Arguments, [{error_info, #{module => erl_erts_errors}}])).
-define(FAIL_FOR(Cause, Arguments),
        erlang:error(badarg, Arguments,
                     [{error_info, #{module => erl_erts_errors, cause => Cause}}])).

-record(settings, {framing = stream, flags = [], name, arguments, environment = [], folder = false}).

-spec open_port(term(), list()) -> port().
open_port(Name, Options) ->
    Settings = try lists:foldl(fun setting/2, #settings{}, Options)
               catch error:_ -> ?FAIL_FOR(badopt, [Name, Options])
               end,
    #settings{framing = Framing, flags = Flags} = Settings,
    try far_end(Name, Settings) of
        {Label, FarEnd} ->
            case erlcast:port_open(fun erlcast_port:serve/0, Label, FarEnd, Framing, Flags) of
                {ok, Port} -> Port;
                {error, Reason} -> ?FAIL(Reason, [Name, Options])
            end
    catch
        error:_ -> ?FAIL(badarg, [Name, Options])
    end.

setting(stream, Settings) ->
    Settings#settings{framing = stream};
setting({packet, Size} = Framing, Settings) when Size =:= 1; Size =:= 2; Size =:= 4 ->
    Settings#settings{framing = Framing};
setting({line, Size} = Framing, Settings) when is_integer(Size, 1, 16#7fffffff) ->
    Settings#settings{framing = Framing};
setting({arg0, Name}, Settings) ->
    Settings#settings{name = bytes(Name)};
setting({args, Arguments}, Settings) ->
    Settings#settings{arguments = lists:map(fun bytes/1, Arguments)};
setting({env, Variables}, Settings) ->
    Settings#settings{environment = lists:map(fun variable/1, Variables)};
setting({cd, Folder}, Settings) ->
    Settings#settings{folder = bytes(Folder)};
setting({parallelism, Flag}, Settings) when is_boolean(Flag) ->
    Settings;
setting({Key, Limits} = Flag, #settings{flags = Flags} = Settings)
  when Key =:= busy_limits_port; Key =:= busy_limits_msgq ->
    case Limits of
        disabled -> ok;
        {Low, High} when is_integer(Low), Low > 0, is_integer(High), High > 0 -> ok
    end,
    Settings#settings{flags = [Flag | Flags]};
setting(use_stdio, #settings{flags = Flags} = Settings) ->
    Settings#settings{flags = [Flag || Flag <- Flags, Flag =/= nouse_stdio]};
setting(Flag, #settings{flags = Flags} = Settings) ->
    true = lists:member(Flag, [binary, eof, exit_status, hide, in, nouse_stdio, out, overlapped_io,
                               stderr_to_stdout]),
    Settings#settings{flags = [Flag | Flags]}.

variable({Name, Value}) when is_list(Name), Name =/= [] ->
    false = lists:member($=, Name),
    {bytes(Name), Value =/= false andalso Value =/= [] andalso bytes(Value)}.

%% The port's name, and what it is to be joined to.
far_end({fd, In, Out}, _) when is_integer(In, 0, 16#7fffffff), is_integer(Out, 0, 16#7fffffff) ->
    {<<(integer_to_binary(In))/binary, "/", (integer_to_binary(Out))/binary>>, {In, Out}};
far_end({spawn, Command}, #settings{name = undefined, arguments = undefined} = Settings) ->
    Line = bytes(Command),
    %% Without arguments, not even a name, the path is a whole command line.
    {Line, program(Line, [], Settings)};
far_end({spawn_executable, File}, #settings{name = Name, arguments = Arguments} = Settings) ->
    Path = bytes(File),
    {Path, program(Path, [given(Name, Path) | given(Arguments, [])], Settings)}.

program(Path, Arguments, #settings{environment = Environment, folder = Folder}) ->
    {Path, Arguments, Environment, Folder}.

given(undefined, Default) -> Default;
given(Value, _) -> Value.

bytes(Binary) when is_binary(Binary) ->
    [] = [Byte || <<Byte>> <= Binary, Byte =:= 0],
    Binary;
bytes(Atom) when is_atom(Atom) ->
    bytes(atom_to_list(Atom));
bytes(Chars) ->
    <<_/binary>> = Binary = unicode:characters_to_binary(Chars, unicode, file:native_name_encoding()),
    bytes(Binary).

-spec port_command(port() | atom(), iodata()) -> true.
port_command(Port, Data) ->
    case command(resolve(Port), Data, true) of
        true -> true;
        badarg -> ?FAIL(badarg, [Port, Data])
    end.

-spec port_command(port() | atom(), iodata(), [force | nosuspend]) -> boolean().
port_command(Port, Data, Options) when length(Options) >= 0 ->
    case lists:usort(Options) of
        Known when Known =:= []; Known =:= [nosuspend] ->
            case command(resolve(Port), Data, Known =:= []) of
                badarg -> ?FAIL(badarg, [Port, Data, Options]);
                IsSent -> IsSent
            end;
        Known when Known =:= [force]; Known =:= [force, nosuspend] ->
            ?FAIL(notsup, [Port, Data, Options]);
        _ ->
            ?FAIL_FOR(badopt, [Port, Data, Options])
    end;
port_command(Port, Data, Options) ->
    ?FAIL_FOR(badopt, [Port, Data, Options]).

command(Port, Data, Waits) ->
    case erlcast:port_congestion(Port, Waits) of
        false -> call(Port, {command, Data}) =:= {ok, true} orelse badarg;
        true -> false;
        Reference -> receive {inet_async, Port, Reference, _} -> command(Port, Data, Waits) end
    end.

-spec port_close(port() | atom()) -> true.
port_close(Port) ->
    call(resolve(Port), close) =/= {ended, noproc} orelse ?FAIL(badarg, [Port]).

-spec port_connect(port() | atom(), pid()) -> true.
port_connect(Port, Owner) ->
    is_pid(Owner) andalso is_process_alive(Owner)
        andalso call(resolve(Port), {connect, Owner}) =:= {ok, true}
        orelse ?FAIL(badarg, [Port, Owner]).

%% Only a linked-in driver answers these, and a program has none.
-spec port_control(port() | atom(), integer(), iodata()) -> no_return().
port_control(Port, Operation, Data) ->
    ?FAIL(badarg, [Port, Operation, Data]).

-spec port_call(port() | atom(), term()) -> no_return().
port_call(Port, Data) ->
    ?FAIL(badarg, [Port, Data]).

-spec port_call(port() | atom(), integer(), term()) -> no_return().
port_call(Port, Operation, Data) ->
    ?FAIL(badarg, [Port, Operation, Data]).

-spec port_info(port() | atom()) -> [tuple()] | undefined.
port_info(Port) when is_port(Port), node(Port) =:= node(); is_atom(Port) ->
    Items = [registered_name, name, links, id, connected, input, output, os_pid],
    maybe [_ | _] = Info ?= info(resolve(Port), Items), [Pair || {_, _} = Pair <- Info] end;
port_info(Port) ->
    ?FAIL(badarg, [Port]).

-spec port_info(port() | atom(), atom()) -> tuple() | [] | undefined.
port_info(Port, Item) when is_port(Port), node(Port) =:= node(); is_atom(Port) ->
    Items = [connected, id, input, links, locking, memory, monitored_by, monitors, name, os_pid,
             output, parallelism, queue_size, registered_name],
    lists:member(Item, Items) orelse ?FAIL(badarg, [Port, Item]),
    maybe [Info] ?= info(resolve(Port), [Item]), Info end;
port_info(Port, Item) ->
    ?FAIL_FOR(badtype, [Port, Item]).

info(Port, Items) ->
    maybe
        {ok, #{} = Facts} ?= call(Port, facts),
        Info = [item(Port, Item, Facts#{locking => port_level, parallelism => false})
                || Item <- Items],
        false ?= lists:member(undefined, Info),
        Info
    else
        _ -> undefined
    end.

item(_, Item, Facts) when is_map_key(Item, Facts) -> {Item, map_get(Item, Facts)};
item(Port, Item, _) -> erlcast:port_info(Port, Item).

resolve(Name) when is_atom(Name) -> whereis(Name);
resolve(Port) -> Port.

call(Port, Request) when is_port(Port), node(Port) =:= node() -> erlcast_port:call(Port, Request);
call(_, _) -> {ended, noproc}.
