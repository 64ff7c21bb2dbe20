%% What becomes of the first `user` when OTP's terminal server takes its place. It stays the group
%% leader of the processes that there are, so it passes their requests on, and it goes on reading
%% standard input, now for `prim_tty`.
-module(erlcast_tty).
-export([take_over/3, read/2]).

-define(STDOUT, 1).

%% `Reply` answers the request that has led here.
-spec take_over(fun(() -> term()), binary() | eof, [io:setopt()]) -> no_return().
take_over(Reply, Input, Options) ->
    erlcast:stdio_serve(?STDOUT, none),
    %% `prim_tty` writes bytes that it has encoded.
    erlcast:stdio_encoding(?STDOUT, latin1),
    %% Kernel must start while there is a `user`.
    _ = whereis(erl_signal_server),
    unregister(user),
    register(?MODULE, self()),
    _ = user_drv:start(#{initial_shell => noshell, input => cooked}),
    _ = io:setopts(user, Options),
    Reply(),
    serve(whereis(user), Input).

%% Gives at most `Size` of the bytes that have come. The caller gets the message `Ready` when it is
%% worth asking again.
-spec read(pos_integer(), term()) -> {ok, binary()} | {error, closed}.
read(Size, Ready) ->
    ?MODULE ! {read, self(), Size, Ready},
    receive {?MODULE, Answer} -> Answer end.

serve(User, Input) ->
    receive
        {read, From, _, _} when Input =:= eof ->
            From ! {?MODULE, {error, closed}},
            serve(User, eof);
        {read, From, _, Ready} when Input =:= <<>> ->
            From ! {?MODULE, {ok, <<>>}},
            erlcast:stdio_read(),
            serve(User, {awaited, From, Ready});
        {read, From, Size, Ready} ->
            {Taken, Rest} = split_binary(Input, min(Size, byte_size(Input))),
            From ! {?MODULE, {ok, Taken}},
            From ! Ready,
            serve(User, Rest);
        {stdin, Bytes} ->
            {awaited, Reader, Ready} = Input,
            Reader ! Ready,
            serve(User, Bytes);
        Other ->
            User ! Other,
            serve(User, Input)
    end.
