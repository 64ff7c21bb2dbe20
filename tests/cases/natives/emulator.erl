%% What a program can ask about the emulator's own functions, modules, streams and tracing.
-module(emulator).
-export([main/1]).

main(_) ->
    [show(erlang, is_builtin, A)
     || A <- [[lists, keyfind, 3], [lists, reverse, 1], [erlang, apply, 2], [erlang, '+', 2],
              [erlang, is_atom, 1], [a, b, -1], [a, b, 1000], [1, b, 1], [a, b, c]]],
    show(erlang, get_module_info, [?MODULE, module]),
    show(erlang, get_module_info, [?MODULE, colour]),
    show(erlang, get_module_info, [no_such_module]),
    show(erlang, check_old_code, [?MODULE]),
    show(erlang, check_old_code, [1]),
    show(erlang, dt_get_tag, []),
    show(erlang, dt_prepend_vm_tag_data, ["data"]),
    [show(erlang, seq_trace_info, [Key]) || Key <- [label, send, colour]],
    [show(erlang, display_string, [stderr, Text]) || Text <- [[], ["nested"], [<<"a">>], [$a | b]]],
    io:format("~w~n", [{lists:member(erlang, erlang:pre_loaded()), seq_trace:print(x)}]).

show(Module, Function, Arguments) ->
    Outcome = try apply(Module, Function, Arguments) catch error:Reason -> {error, Reason} end,
    io:format("~w~w: ~w~n", [Function, Arguments, Outcome]).
