%% Operators and built-in functions whose entry in a trace is not the obvious one.
-module(innermost_frames).
-export([main/1, divide/2, send/2]).

divide(X, Y) -> X / Y.
send(To, Message) -> To ! Message.

main(_) ->
    show(?MODULE, divide, [1, 0]),
    show(?MODULE, divide, [x, 1]),
    show(erlang, '/', [1, 0]),
    show(?MODULE, send, [1, hello]),
    show(erlang, '!', [1, hello]),
    show(erlang, convert_time_unit, [1, eon, second]),
    show(unicode, characters_to_list, [[a], latin1]).

show(Module, Function, Arguments) ->
    put(call, {Module, Function, Arguments}),
    {M, F, A} = get(call),
    try apply(M, F, A)
    catch error:Reason:Trace ->
        {_, Name, Shown, Where} = hd(Trace),
        io:format("~w~n", [{Reason, Name, Shown, lists:keyfind(line, 1, Where)}])
    end.
