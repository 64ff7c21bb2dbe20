%% The io servers `user` and `standard_error`, which answer as those of `erl -noshell` do.
%%
%% Standard input is read off the schedulers, and only when a request needs more. Meanwhile the
%% server goes on with the requests that do not read.
%%
%% OTP's own servers, `group` and `user_drv`, need kernel, which takes far longer to start than the
%% millisecond of a whole run of hello world. They take over when a program asks for the terminal.
-module(erlcast_stdio).
-export([start/2, try_write/2]).

-define(STDIN, 0).
-define(STDOUT, 1).
-define(STDERR, 2).

-record(server, {file :: ?STDOUT | ?STDERR,
                 binary = false :: boolean(),
                 %% Whether a newline is written with a carriage return before it.
                 onlcr = false :: boolean(),
                 %% Bytes that have been read but not asked for.
                 input = <<>> :: binary(),
                 at_end = false :: boolean(),
                 %% The requests to read that came during a read, the latest first.
                 deferred = [] :: [tuple()]}).

-spec start(atom(), ?STDOUT | ?STDERR) -> pid().
start(Name, File) ->
    Server = spawn(fun() -> serve(#server{file = File}) end),
    register(Name, Server),
    erlcast:stdio_serve(File, Server),
    Server.

%% Carries out a request for output in the calling process, if it is an ordinary and valid one.
-spec try_write(?STDOUT | ?STDERR, term()) -> ok | error | {error, atom()}.
try_write(File, {put_chars, Encoding, Chars}) when Encoding =:= unicode; Encoding =:= latin1 ->
    erlcast:stdio_write(File, Encoding, Chars);
try_write(File, {put_chars, unicode, io_lib, Function, [Format, Arguments]})
  when Function =:= format; Function =:= fwrite ->
    try io_lib:format(Format, Arguments) of
        Chars -> erlcast:stdio_write(File, unicode, Chars)
    catch
        _:_ -> error
    end;
try_write(_, _) ->
    error.

serve(#server{deferred = []} = Server) ->
    receive
        {io_request, From, _, _} = Message when is_pid(From) -> serve(answer(Message, Server));
        _ -> serve(Server)
    end;
serve(#server{deferred = Deferred} = Server) ->
    serve(lists:foldr(fun answer/2, Server#server{deferred = []}, Deferred)).

answer({io_request, From, Tag, {hand_over, Successor}}, #server{file = ?STDOUT} = Server) ->
    Input = case Server of #server{input = <<>>, at_end = true} -> eof; _ -> Server#server.input end,
    Options = [{binary, Server#server.binary}, {encoding, encoding()}],
    Successor(fun() -> From ! {io_reply, Tag, ok} end, Input, Options);
answer({io_request, From, Tag, Request}, Server) ->
    {Reply, Changed} = request(Request, Server),
    From ! {io_reply, Tag, Reply},
    Changed.

request({put_chars, Encoding, Chars} = Request, #server{file = File} = Server) ->
    case write(Request, Server) of
        ok -> {ok, Server};
        {error, Reason} -> failed(Reason, Server);
        error when File =:= ?STDERR -> {{error, put_chars}, Server};
        error -> {{error, {put_chars, Encoding, Chars}}, Server}
    end;
request({put_chars, Encoding, Module, Function, Arguments}, #server{file = File} = Server) ->
    try produce(Module, Function, Arguments) of
        Chars ->
            case write({put_chars, Encoding, Chars}, Server) of
                ok -> {ok, Server};
                {error, Reason} -> failed(Reason, Server);
                error -> {{error, Function}, Server}
            end
    catch
        _:_ when File =:= ?STDERR -> {{error, put_chars}, Server};
        _:_ -> {{error, Function}, Server}
    end;
request({put_chars, Chars}, Server) ->
    request({put_chars, latin1, Chars}, Server);
request({put_chars, Module, Function, Arguments}, Server) ->
    request({put_chars, latin1, Module, Function, Arguments}, Server);
request({requests, Requests}, Server) ->
    requests(Requests, {ok, Server});
request(getopts, Server) ->
    {options(Server), Server};
request({setopts, Options}, Server) ->
    case set_options(Options, erlcast:stdio_encoding(Server#server.file), Server) of
        error -> {{error, enotsup}, Server};
        Changed -> {ok, Changed}
    end;
request({get_geometry, What}, #server{file = File} = Server) ->
    case erlcast:stdio_terminal(File) of
        {Columns, _} when What =:= columns, Columns > 0 -> {Columns, Server};
        {_, Rows} when What =:= rows, Rows > 0 -> {Rows, Server};
        _ -> {{error, enotsup}, Server}
    end;
request(Request, #server{file = ?STDERR} = Server) ->
    {{error, {request, Request}}, Server};
request({put_ansi, Options, Ansi}, Server) ->
    %% Left to find this out, `io_ansi` would ask this very process.
    IsEnabled = is_terminal(?STDOUT) andalso prim_tty:tigetstr("sgr0") =/= false,
    try io_ansi:format([Ansi], [], [{reset, false} | Options] ++ [{enabled, IsEnabled}]) of
        Chars -> request({put_chars, unicode, Chars}, Server)
    catch
        _:_ -> {{error, {put_ansi, unicode, Ansi}}, Server}
    end;
request({get_line, Encoding, Prompt}, Server) ->
    prompt(Prompt),
    {Line, Rest} = line(Server),
    {deliver(without_return(Line), Encoding, Server), Rest};
request({get_chars, Encoding, Prompt, 0}, Server) ->
    prompt(Prompt),
    case await_any(Server) of
        #server{input = <<>>} = Ended -> {eof, Ended};
        Filled -> {deliver(<<>>, Encoding, Server), Filled}
    end;
request({get_chars, Encoding, Prompt, Count}, Server) when is_integer(Count), Count > 0 ->
    prompt(Prompt),
    {Chars, Rest} = chars(Count, [], Server),
    {deliver(Chars, Encoding, Server), Rest};
request({get_until, Encoding, Prompt, Module, Function, Arguments}, Server) ->
    until({Encoding, Prompt, Module, Function, Arguments}, [], Server);
request({get_line, Prompt}, Server) ->
    request({get_line, latin1, Prompt}, Server);
request({get_chars, Prompt, Count}, Server) ->
    request({get_chars, latin1, Prompt, Count}, Server);
request({get_until, Prompt, Module, Function, Arguments}, Server) ->
    request({get_until, latin1, Prompt, Module, Function, Arguments}, Server);
request({get_password, _}, Server) ->
    {{error, enotsup}, Server};
request(_, Server) ->
    {{error, request}, Server}.

write(Request, #server{file = File, onlcr = false}) ->
    try_write(File, Request);
write({put_chars, Encoding, Chars}, #server{file = File}) ->
    try [case Char of $\n -> "\r\n"; _ -> Char end
         || Char <- unicode:characters_to_list(Chars, Encoding)] of
        Text -> try_write(File, {put_chars, unicode, Text})
    catch
        error:_ -> error
    end.

%% As on OTP, `user` ends with its stream, so that output raises `terminated` from then on.
failed(Reason, #server{file = ?STDERR} = Server) ->
    {{error, Reason}, Server};
failed(Reason, _) ->
    Complaint = ["erlcast: cannot write to standard output: ", atom_to_list(Reason), "\n"],
    _ = erlcast:stdio_write(?STDERR, latin1, Complaint),
    exit(normal).

produce(io_lib, format, [Format, Arguments]) -> io_lib:format(Format, Arguments);
produce(io_lib, write, [Term]) -> io_lib:write(Term);
produce(Module, Function, Arguments) -> apply(Module, Function, Arguments).

requests(_, {{error, _}, _} = Failed) -> Failed;
requests([Request | Rest], {_, Server}) -> requests(Rest, request(Request, Server));
requests([], Last) -> Last;
requests(_, {_, Server}) -> {{error, request}, Server}.

%%% Options

options(#server{file = ?STDERR, onlcr = Returns}) ->
    [{encoding, erlcast:stdio_encoding(?STDERR)}, {onlcr, Returns}, {log, none},
     {terminal, is_terminal(?STDERR)}];
options(#server{binary = Binary}) ->
    [{expand_fun, false}, {echo, false}, {line_history, false}, {log, none}, {binary, Binary},
     {encoding, encoding()}, {terminal, is_terminal(?STDOUT)}, {stdout, is_terminal(?STDOUT)},
     {stderr, is_terminal(?STDERR)}, {stdin, is_terminal(?STDIN)}].

is_terminal(File) -> erlcast:stdio_terminal(File) =/= false.

encoding() -> erlcast:stdio_encoding(?STDOUT).

%% Sets all of the options or none.
set_options([], Encoding, #server{file = File} = Server) ->
    erlcast:stdio_encoding(File, Encoding),
    erlcast:stdio_serve(File, if Server#server.onlcr -> none; true -> self() end),
    Server;
set_options([Option | Rest], Encoding, #server{file = File} = Server) ->
    case Option of
        {encoding, utf8} -> set_options(Rest, unicode, Server);
        {encoding, New} when New =:= unicode; New =:= latin1 -> set_options(Rest, New, Server);
        New when New =:= unicode; New =:= latin1 -> set_options(Rest, New, Server);
        {log, _} -> set_options(Rest, Encoding, Server);
        {onlcr, Returns} when File =:= ?STDERR, is_boolean(Returns) ->
            set_options(Rest, Encoding, Server#server{onlcr = Returns});
        _ when File =:= ?STDERR -> error;
        binary -> set_options(Rest, Encoding, Server#server{binary = true});
        list -> set_options(Rest, Encoding, Server#server{binary = false});
        {binary, Binary} when is_boolean(Binary) ->
            set_options(Rest, Encoding, Server#server{binary = Binary});
        {echo, Echo} when is_boolean(Echo) -> set_options(Rest, Encoding, Server);
        {expand_fun, Fun} when is_function(Fun) -> set_options(Rest, Encoding, Server);
        _ -> error
    end;
set_options(_, _, _) ->
    error.

%%% Input

prompt(Empty) when Empty =:= ''; Empty =:= "" -> ok;
prompt(Prompt) -> erlcast:stdio_write(?STDOUT, unicode, io_lib:format_prompt(Prompt, unicode)).

%% The bytes up to and including the next newline, or `eof`.
line(Server) -> line(<<>>, Server).

line(Start, #server{input = Input} = Server) ->
    Size = line_size(Input, 0),
    case Input of
        <<Line:Size/binary, Rest/binary>> when Start =:= <<>> ->
            {Line, Server#server{input = Rest}};
        <<End:Size/binary, Rest/binary>> ->
            {<<Start/binary, End/binary>>, Server#server{input = Rest}};
        _ when not Server#server.at_end ->
            line(<<Start/binary, Input/binary>>, read(Server#server{input = <<>>}));
        <<>> when Start =:= <<>> ->
            {eof, Server};
        _ ->
            {<<Start/binary, Input/binary>>, Server#server{input = <<>>}}
    end.

%% Without a newline, this is more than there is.
line_size(<<Byte, Rest/binary>>, Size) when Byte =/= $\n -> line_size(Rest, Size + 1);
line_size(_, Size) -> Size + 1.

without_return(Line) when binary_part(Line, byte_size(Line), -2) =:= <<"\r\n">> ->
    <<(binary_part(Line, 0, byte_size(Line) - 2))/binary, "\n">>;
without_return(Line) ->
    Line.

%% The bytes of the next `Count` characters, or as many as there are, or `eof`.
chars(Count, Taken, #server{input = Input, at_end = AtEnd} = Server) ->
    {Left, Rest} = case encoding() of
                       latin1 when Count > byte_size(Input) -> {Count - byte_size(Input), <<>>};
                       latin1 -> {0, binary_part(Input, Count, byte_size(Input) - Count)};
                       unicode -> skip_chars(Count, Input, AtEnd)
                   end,
    All = [Taken, binary_part(Input, 0, byte_size(Input) - byte_size(Rest))],
    if
        Left > 0, not AtEnd -> chars(Left, All, read(Server#server{input = Rest}));
        true ->
            case iolist_to_binary(All) of
                <<>> when Left > 0 -> {eof, Server};
                Bytes -> {Bytes, Server#server{input = Rest}}
            end
    end.

skip_chars(0, Rest, _) -> {0, Rest};
skip_chars(Count, <<_/utf8, Rest/binary>>, AtEnd) -> skip_chars(Count - 1, Rest, AtEnd);
skip_chars(Count, <<Byte, Rest/binary>>, AtEnd) when AtEnd; Byte < 16#c0; byte_size(Rest) >= 3 ->
    skip_chars(Count - 1, Rest, AtEnd);
skip_chars(Count, Rest, _) -> {Count, Rest}.

%% Feeds lines to a function until it is done.
until({Encoding, Prompt, Module, Function, Arguments} = Request, Continuation, Server) ->
    prompt(Prompt),
    {Line, #server{input = Input} = Rest} = line(Server),
    Chars = case Line of
                eof -> eof;
                _ -> deliver(without_return(Line), unicode, #server{file = ?STDOUT})
            end,
    try apply(Module, Function, [Continuation, Chars | Arguments]) of
        {more, Further} when Line =/= eof ->
            until(Request, Further, Rest);
        {more, _} ->
            {eof, Rest};
        {done, Result, Unused} ->
            {result(Result, Encoding, Server), Rest#server{input = unread(Unused, Input)}};
        _ ->
            {{error, Function}, Rest}
    catch
        _:_ -> {{error, Function}, Rest}
    end.

result(Chars, Encoding, #server{binary = true}) when is_list(Chars) ->
    try unicode:characters_to_binary(Chars, unicode, Encoding) catch _:_ -> Chars end;
result(Result, _, _) ->
    Result.

unread(Unused, Input) when Unused =:= eof; Unused =:= [] ->
    Input;
unread(Unused, Input) ->
    case unicode:characters_to_binary(Unused, unicode, encoding()) of
        Bytes when is_binary(Bytes) -> <<Bytes/binary, Input/binary>>;
        _ -> Input
    end.

%% Bytes of input, in the form and the encoding that were asked for.
deliver(eof, _, _) ->
    eof;
deliver(Bytes, Wanted, #server{binary = Binary} = Server) ->
    Converted = case encoding() of
                    latin1 when Wanted =:= latin1; not Binary -> Bytes;
                    Actual -> unicode:characters_to_binary(Bytes, Actual, Wanted)
                end,
    case encoding() of
        _ when is_binary(Converted), Binary -> Converted;
        unicode when is_binary(Converted) -> unicode:characters_to_list(Converted, Wanted);
        latin1 -> binary_to_list(Converted);
        unicode when Wanted =:= latin1 -> {error, {no_translation, unicode, latin1}};
        unicode ->
            %% Input that is not UTF-8 switches the device to Latin-1 for good.
            erlcast:stdio_encoding(?STDOUT, latin1),
            deliver(Bytes, Wanted, Server)
    end.

await_any(#server{input = <<>>, at_end = false} = Server) -> read(Server);
await_any(Server) -> Server.

read(Server) ->
    erlcast:stdio_read(),
    await_input(Server).

await_input(#server{input = Input} = Server) ->
    receive
        {stdin, eof} ->
            Server#server{at_end = true};
        {stdin, Bytes} when Input =:= <<>> ->
            Server#server{input = Bytes};
        {stdin, Bytes} ->
            Server#server{input = <<Input/binary, Bytes/binary>>};
        {io_request, From, _, Request} = Message when is_pid(From) ->
            case reads(Request) of
                true -> await_input(Server#server{deferred = [Message | Server#server.deferred]});
                false -> await_input(answer(Message, Server))
            end
    end.

reads({requests, [Request | Rest]}) -> reads(Request) orelse reads({requests, Rest});
reads(Request) when element(1, Request) =:= get_line; element(1, Request) =:= get_chars;
                    element(1, Request) =:= get_until -> true;
reads({hand_over, _}) -> true;
reads(_) -> false.
