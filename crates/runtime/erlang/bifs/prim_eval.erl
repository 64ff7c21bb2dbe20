%% The `receive` of `erl_eval`, whose clauses are a fun.
-module(prim_eval).
-export(['receive'/2]).

-spec 'receive'(fun((term()) -> nomatch | Result), timeout()) -> Result | timeout.
'receive'(Match, Timeout) ->
    case [Match(Message) || Message <- erlcast:receive_copy()] of
        [nomatch] ->
            erlcast:receive_next(),
            'receive'(Match, Timeout);
        [Result] ->
            erlcast:receive_take(),
            Result;
        [] ->
            case erlcast:receive_wait(Timeout) of
                true -> timeout;
                false -> 'receive'(Match, Timeout)
            end
    end.
