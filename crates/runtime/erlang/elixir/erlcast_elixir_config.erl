%% What an Elixir program asks of `elixir_config` for its arguments, in `inspect` and at its end. While
%% Elixir's start is deferred, nothing can have changed these, and to ask would start it.
-module(erlcast_elixir_config).
-erlcast_overrides(elixir_config).
-export([get/1, get_and_put/2, identifier_tokenizer/0]).
-compile({no_auto_import, [get/1]}).

-spec get(term()) -> term().
get(Key) when Key =:= argv; Key =:= no_halt ->
    case erlcast_boot:is_deferring() of
        false -> elixir_config:get(Key);
        true when Key =:= no_halt -> false;
        true -> [unicode:characters_to_binary(Word) || Word <- map_get(arguments, init:launch())]
    end;
get(Key) ->
    elixir_config:get(Key).

-spec get_and_put(term(), term()) -> term().
get_and_put(Key, Value) ->
    case {Key, Value} =:= {at_exit, []} andalso erlcast_boot:is_deferring() of
        true -> [];
        false -> elixir_config:get_and_put(Key, Value)
    end.

%% There is another only while Elixir itself is being built.
-spec identifier_tokenizer() -> module().
identifier_tokenizer() ->
    'Elixir.String.Tokenizer'.
