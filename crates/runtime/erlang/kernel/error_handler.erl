%% No code is loaded while a program runs, so a function that is not linked in is undefined.
-module(error_handler).
-export([undefined_function/3, undefined_lambda/3, raise_undef_exception/3]).

-spec undefined_function(module(), atom(), [term()]) -> term().
undefined_function(Module, Function, Arguments) ->
    apply(Module, Function, Arguments).

-spec undefined_lambda(module(), function(), [term()]) -> term().
undefined_lambda(_Module, Fun, Arguments) ->
    apply(Fun, Arguments).

-spec raise_undef_exception(module(), atom(), [term()]) -> no_return().
raise_undef_exception(Module, Function, Arguments) ->
    try
        error(undef)
    catch
        error:undef:Trace ->
            erlang:raise(error, undef, [{Module, Function, Arguments, []} | tl(Trace)])
    end.
