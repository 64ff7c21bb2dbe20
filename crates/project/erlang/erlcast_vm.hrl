%% What the modules that run in the build-time VM have in common. Each defines `answer/2`.
%%
%% The file `request` holds the question. The file `reply` gets `{Answer, Seen}`, where `Seen` tells
%% what the user's code looked at besides its arguments:
%%
%%   outside           something that can differ in the next build: a file, a variable, the clock
%%   {file, Name}      a file that it asked for by name
%%   {module, Module}  a module that is neither OTP's nor among those that it was given
-export([main/1]).

-spec main(file:filename()) -> no_return().
main(Folder) ->
    {ok, Request} = file:read_file(filename:join(Folder, "request")),
    put(erlcast_seen, []),
    Answer = answer(binary_to_term(Request), Folder),
    Reply = {Answer, lists:usort(get(erlcast_seen))},
    ok = file:write_file(filename:join(Folder, "reply"), term_to_binary(Reply)),
    halt().

note(Seen) ->
    put(erlcast_seen, Seen ++ get(erlcast_seen)).

%% Runs the user's code, and notes what it looked at. Code reaches the outside only through the
%% modules of kernel and erts, or through a NIF. Those that are loaded by now are traced, in this
%% process and in all that it spawns, and the loading of any other module shows as a call of `code`.
observed(Given, Fun) ->
    Collector = spawn(fun() -> collect(#{}) end),
    Session = trace:session_create(erlcast, Collector, []),
    Modules = [application, code, file, inet, inet_db, net_kernel, os, prim_file, prim_inet, prim_net,
               prim_socket],
    Functions = [date, load_nif, localtime, now, open_port, system_time, time, timestamp,
                 universaltime],
    Patterns = [{Module, '_', '_'} || Module <- Modules] ++ [{erlang, Name, '_'} || Name <- Functions],
    _ = [trace:function(Session, Pattern, true, [global]) || Pattern <- Patterns],
    trace:process(Session, self(), true, [call, set_on_spawn]),
    Seen = get(erlcast_seen),
    try
        Fun()
    after
        Delivered = trace:delivered(Session, all),
        receive {trace_delivered, all, Delivered} -> ok end,
        trace:session_destroy(Session),
        Collector ! {done, self()},
        Calls = receive {Collector, Collected} -> Collected end,
        %% The user's code may have erased the dictionary.
        put(erlcast_seen, Seen),
        note(lists:append([meaning(Call, Given) || Call <- Calls]))
    end.

collect(Calls) ->
    receive
        {trace, _, call, {Module, Function, Arguments}} ->
            collect(Calls#{{Module, Function, lists:sublist(Arguments, 1)} => true});
        {done, Asker} ->
            Asker ! {self(), maps:keys(Calls)}
    end.

meaning({code, ensure_loaded, [Module]}, Given) ->
    case lists:member(Module, Given) of
        true -> [];
        false -> loading(Module, code:is_loaded(Module))
    end;
meaning({application, Function, _}, _) when Function =:= get_env; Function =:= get_all_env ->
    [];
meaning({os, type, _}, _) ->
    [];
meaning({file, Function, _}, _) when Function =:= native_name_encoding; Function =:= format_error ->
    [];
meaning({prim_file, internal_name2native, _}, _) ->
    [];
meaning({prim_file, read_file, [Name]}, _) when is_list(Name) ->
    %% This is how OTP's own modules are loaded.
    [outside || not lists:prefix(code:root_dir(), Name)];
meaning({file, _, [Name]}, _) when is_list(Name); is_binary(Name) ->
    [outside | [{file, filename:absname(Name)} || is_binary(Name) orelse io_lib:char_list(Name)]];
meaning(_, _) ->
    [outside].

%% These applications only compute, or call the modules that are traced.
loading(Module, {file, Path}) when is_list(Path) ->
    Pure = [code:lib_dir(Application) || Application <- [stdlib, compiler, syntax_tools, eunit]],
    case lists:member(filename:dirname(filename:dirname(Path)), Pure) of
        true -> [];
        false -> [outside, {module, Module}]
    end;
loading(_, {file, _}) ->
    [];
loading(Module, false) ->
    [outside, {module, Module}].
