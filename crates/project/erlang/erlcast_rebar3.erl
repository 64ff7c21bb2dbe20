%% Runs inside rebar3, as its command `erlcast`: lets it prepare a project, and describes the result.
%%
%% rebar3 is started with `REBAR_CONFIG` naming a script that loads this module and calls `start/1`.
%% So it may be any installation, behind any wrapper, and the project's configuration is untouched.
%% The file `question` has `{Key, Value}` terms, and `description.rs` has the form of the answer.
%%
%% What the answer depends on is found by tracing: the files and variables that rebar3, a script or
%% a plugin asks for, and whether a command was run, which could have read anything.
-module(erlcast_rebar3).
-export([start/1, init/1, do/1, format_error/1, build/1]).

-define(HOOKS, [pre_hooks, post_hooks, provider_hooks]).
%% The steps of `rebar3 compile` that come after the modules are compiled.
-define(LATE_STEPS, [{post, compile}, {post, erlc_compile}, {pre, app_compile}, {post, app_compile}]).
%% The compilers whose work erlcast does itself for the project's own applications.
-define(REPLACED, [rebar_compiler_erl, rebar_compiler_xrl, rebar_compiler_yrl]).

%% Returns the project's configuration, as the value of the script.
-spec start(file:filename()) -> [term()].
start(Folder) ->
    {ok, Terms} = file:consult(filename:join(Folder, "question")),
    Question = maps:from_list([{folder, Folder} | Terms]),
    case os:getenv("ERLCAST_REBAR_CONFIG", "") of
        "" -> os:unsetenv("REBAR_CONFIG");
        Own -> os:putenv("REBAR_CONFIG", Own)
    end,
    {ok, Providers} = application:get_env(rebar, providers),
    application:set_env(rebar, providers, Providers ++ [?MODULE]),
    persistent_term:put(?MODULE, Question#{observer => observe()}),
    rebar_config:consult_root().

question(Key) ->
    maps:get(Key, persistent_term:get(?MODULE)).

-spec init(State) -> {ok, State}.
init(State) ->
    Provider = providers:create([{name, erlcast}, {module, ?MODULE}, {bare, true}, {opts, []},
                                 {deps, [app_discovery]}, {profiles, [test || question(tests)]}]),
    {ok, rebar_state:add_provider(State, Provider)}.

-spec format_error(term()) -> iolist().
format_error(Reason) ->
    io_lib:format("~tp", [Reason]).

-spec do(State) -> {ok, State}.
do(Discovered) ->
    Configured = with_options(fun configure/1, Discovered),
    {State, Outcome} =
        try
            Prepared = prepare(Configured),
            {Prepared, finish(question(steps), Prepared)}
        catch
            Class:Reason:Trace ->
                %% An editor still wants the options.
                question(editor) orelse erlang:raise(Class, Reason, Trace),
                {Configured, [{incomplete, true}]}
        end,
    Own = rebar_state:project_apps(State),
    Answer = [{settings, settings(rebar_state:opts(State))},
              {own, [own(App) || App <- Own] ++ top_level_tests(State)},
              {dependencies, [dependency(App) || App <- dependencies(State)]},
              {inputs, [{presence, Path} || {assembled, Path} <- Outcome] ++ inputs(State)}
              | Outcome],
    Text = unicode:characters_to_binary(io_lib:format("~tp.~n", [Answer])),
    ok = file:write_file(filename:join(question(folder), "answer"), Text),
    {ok, State}.

%%% Preparing

with_options(Change, State) ->
    Apps = [rebar_app_info:opts(App, Change(rebar_app_info:opts(App)))
            || App <- rebar_state:project_apps(State)],
    rebar_state:project_apps(rebar_state:opts(State, Change(rebar_state:opts(State))), Apps).

configure(Opts) ->
    Ignored = [Key || Key <- question(ignored), lists:member(Key, ?HOOKS)],
    Kept = lists:foldl(fun(Key, Acc) -> rebar_opts:set(Acc, Key, []) end, Opts, Ignored),
    case question(tests) of
        true ->
            %% If rebar3 compiles the tests, it does so once for both `eunit` and `ct`.
            Own = rebar_opts:get(Kept, erl_opts, []),
            Added = [{d, 'EUNIT'} || not lists:keymember('EUNIT', 2, Own)]
                ++ rebar_opts:get(Kept, eunit_compile_opts, []) ++ rebar_opts:get(Kept, ct_compile_opts, []),
            All = lists:uniq(Added ++ Own),
            rebar_opts:set(rebar_opts:set(Kept, erl_opts, All), {erlcast, own_opts}, Own);
        false ->
            Kept
    end.

prepare(Configured) ->
    Fetched = run([install_deps, lock], Configured),
    lists:foreach(fun drop_doubtful_beams/1, checkouts(Fetched)),
    Compiled = compile(Fetched),
    rebar_paths:set_paths([deps, plugins], Compiled),
    %% The command `release` runs its own hooks.
    [rebar_hooks:run_project_and_app_hooks(rebar_state:dir(Compiled), question(stage), Step,
                                           rebar_state:providers(Compiled), Compiled)
     || release_to_assemble(Compiled) =:= none, Step <- question(steps)],
    Compiled.

%% Sees to what follows the steps, and gives what the answer is to say of that.
finish([release], State) ->
    case release_to_assemble(State) of
        none -> [];
        Name -> [{assembled, path(erlcast_relx:assemble(Name, has_hook(State, post, release), State))}]
    end;
finish([escriptize], State) ->
    has_hook(State, post, escriptize) andalso
        rebar_api:warn("erlcast makes no escript, so it does not run the hooks that follow `escriptize`", []),
    [];
finish(Steps, State) ->
    [{has_post_hooks, true} || lists:any(fun(Step) -> has_hook(State, post, Step) end, Steps)].

%% The name of the release that is being built, if something is added to that which only relx knows.
release_to_assemble(State) ->
    maybe
        [release] ?= question(steps),
        {Name, HasOverlay} ?= erlcast_relx:choose(question(release), State),
        true ?= (HasOverlay andalso not lists:member(overlay, question(ignored)))
                    orelse has_hook(State, post, release),
        Name
    else
        _ -> none
    end.

run(Providers, State) ->
    case rebar_core:do(Providers, State) of
        {ok, Next} -> Next;
        Error -> throw(Error)
    end.

%% The project's own modules are left to erlcast, unless a later step may need their `.beam` files.
compile(State) ->
    NeedsBeams = lists:any(fun({When, Step}) -> has_hook(State, When, Step) end, ?LATE_STEPS)
        orelse lists:any(fun(Step) -> has_hook(State, question(stage), Step) end, question(steps))
        orelse release_to_assemble(State) =/= none
        orelse lists:any(fun(Opts) -> rebar_opts:get(Opts, artifacts, []) =/= [] end, all_options(State)),
    case NeedsBeams of
        true ->
            run([compile], State);
        false ->
            put({?MODULE, compilers}, rebar_state:compilers(State) -- ?REPLACED),
            Apps = [case rebar_app_info:project_type(App) of
                        Type when Type =:= undefined; Type =:= rebar3 -> rebar_app_info:project_type(App, erlcast);
                        _ -> App
                    end || App <- rebar_state:project_apps(State)],
            Ours = rebar_state:add_project_builder(rebar_state:project_apps(State, Apps), erlcast, ?MODULE),
            %% An umbrella's own tests would be compiled whatever builds its applications.
            Lenient = rebar_state:set(rebar_state:set(Ours, extra_src_dirs, []), validate_app_modules, false),
            rebar_state:opts(run([compile], Lenient), rebar_state:opts(State))
    end.

%% Builds one of the project's applications, but for its Erlang.
-spec build(term()) -> ok.
build(App) ->
    rebar_compiler:compile_all(get({?MODULE, compilers}), App).

all_options(State) ->
    [rebar_state:opts(State) | [rebar_app_info:opts(App) || App <- rebar_state:project_apps(State)]].

has_hook(State, When, Step) ->
    lists:any(fun(Opts) -> lists:member(Step, hooked_steps(Opts, When)) end, all_options(State)).

hooked_steps(Opts, When) ->
    Commands = rebar_opts:get(Opts, case When of pre -> pre_hooks; post -> post_hooks end, []),
    Providers = proplists:get_value(When, rebar_opts:get(Opts, provider_hooks, []), []),
    [Step || {Step, _} <- Commands ++ Providers]
        ++ [Step || {Platform, Step, _} <- Commands, rebar_utils:is_arch(Platform)].

checkouts(State) ->
    lists:filter(fun rebar_app_info:is_checkout/1, rebar_state:all_deps(State)).

%% rebar3 compares times in seconds, and so misses an edit in the second of the last compilation.
drop_doubtful_beams(App) ->
    Sources = filelib:wildcard("{src,include}/**/*.{erl,hrl}", rebar_app_info:dir(App)),
    Times = [filelib:last_modified(filename:join(rebar_app_info:dir(App), Source)) || Source <- Sources],
    [file:delete(Beam) || Beam <- beams(App), lists:member(filelib:last_modified(Beam), Times)].

beams(App) ->
    Ebin = rebar_app_info:ebin_dir(App),
    [filename:join(Ebin, Name) || Name <- filelib:wildcard("*.beam", rebar_utils:to_list(Ebin))].

%%% Describing

own(App) ->
    Resource = filename:join(rebar_app_info:ebin_dir(App), [name(App), ".app"]),
    Properties =
        case file:consult(Resource) of
            {ok, [{application, _, Written}]} -> Written;
            _ -> rebar_app_info:app_details(App)
        end,
    [{name, name(App)},
     {properties, Properties},
     {beams, [path(Beam) || Beam <- beams(App), is_from_plugin(App, Beam)]}
     | sources(rebar_app_info:dir(App), rebar_app_info:opts(App))].

%% Whether something has made this module of another thing than a source that erlcast will find.
is_from_plugin(App, Beam) ->
    Folders = [filename:join(Base, Folder) ++ "/"
               || Base <- [rebar_app_info:dir(App), rebar_app_info:out_dir(App)],
                  Folder <- rebar_dir:all_src_dirs(rebar_app_info:opts(App), ["src"], [])],
    case beam_lib:chunks(Beam, [compile_info]) of
        {ok, {_, [{compile_info, Info}]}} ->
            Source = proplists:get_value(source, Info, ""),
            filename:extension(Source) =/= ".erl"
                orelse (filelib:is_regular(Source) andalso not is_below(Source, Folders));
        {error, _, _} ->
            true
    end.

%% An umbrella can have tests that belong to none of its applications.
top_level_tests(State) ->
    Folder = rebar_state:dir(State),
    IsApplication = lists:member(Folder, [rebar_app_info:dir(App) || App <- rebar_state:project_apps(State)]),
    [lists:keydelete(sources, 1, sources(Folder, rebar_state:opts(State)))
     || question(tests), not IsApplication].

sources(Folder, Configured) ->
    %% erlcast adds the options of one kind of test, but an editor has those of all.
    Opts =
        case {question(editor), rebar_opts:get(Configured, {erlcast, own_opts}, none)} of
            {false, Own} when is_list(Own) -> rebar_opts:set(Configured, erl_opts, Own);
            _ -> Configured
        end,
    Extras = [{Name, [{recursive, rebar_dir:recursive(Opts, Name)}]} || Name <- rebar_dir:extra_src_dirs(Opts, [])],
    Keys = [ct_compile_opts, eunit_compile_opts, xrl_opts, yrl_opts],
    Settings = [Setting || {Key, _} = Setting <- settings(Opts), lists:member(Key, Keys)],
    [{folder, path(Folder)},
     {sources, [{bytes(Name), rebar_dir:recursive(Opts, Name)} || Name <- rebar_dir:src_dirs(Opts, ["src"])]},
     {options, lists:filter(fun is_plain/1, rebar_opts:erl_opts(on_target(Opts)))},
     %% The usual folder of tests goes without saying.
     {settings, [{extra_src_dirs, Extras -- [{"test", [{recursive, false}]}]} | Settings]}].

%% Of two modules with one name, an escript has that of the application that sorts last.
dependencies(State) ->
    Own = [name(App) || App <- rebar_state:project_apps(State)],
    Named = [{name(App), App} || App <- rebar_state:all_deps(State), not lists:member(name(App), Own)],
    [App || {_, App} <- lists:reverse(lists:ukeysort(1, Named))].

dependency(App) ->
    case question(editor) of
        true ->
            [{name, name(App)}, {properties, rebar_app_info:app_details(App)}
             | sources(rebar_app_info:dir(App), rebar_app_info:opts(App))];
        false ->
            Ebin = ebin_for_target(App),
            [{name, name(App)}, {folder, path(filename:dirname(Ebin))}, {ebin, path(Ebin)}]
    end.

%% The options with each `platform_define' decided for the program's machine.
on_target(Opts) ->
    case question(platform) of
        host ->
            Opts;
        Machine ->
            Platform = [rebar_utils:otp_release(), $-, Machine],
            Decide = fun({platform_define, Pattern, Name}) -> [{d, Name} || matches(Platform, Pattern)];
                        ({platform_define, Pattern, Name, Value}) -> [{d, Name, Value} || matches(Platform, Pattern)];
                        (Other) -> [Other]
                     end,
            rebar_opts:set(Opts, erl_opts, lists:flatmap(Decide, rebar_opts:get(Opts, erl_opts, [])))
    end.

matches(Platform, Pattern) ->
    re:run(Platform, Pattern, [{capture, none}]) =:= match.

%% A dependency whose macros differ on the target is compiled once more, apart from this machine's
%% build, which plugins and parse transforms go on using.
ebin_for_target(App) ->
    Opts = rebar_app_info:opts(App),
    Ebin = rebar_app_info:ebin_dir(App),
    case question(platform) =:= host orelse rebar_opts:erl_opts(on_target(Opts)) =:= rebar_opts:erl_opts(Opts) of
        true ->
            Ebin;
        false ->
            Built = filename:dirname(Ebin),
            Profile = filename:dirname(filename:dirname(Built)),
            Folder = filename:join([Profile, "erlcast", question(platform), filename:basename(Built)]),
            Copy = filename:join(Folder, "ebin"),
            _ = file:del_dir_r(Folder),
            ok = filelib:ensure_path(Copy),
            [ok = file:make_symlink(filename:join(Built, Name), filename:join(Folder, Name))
             || Name <- filelib:wildcard("*", Built), Name =/= "ebin"],
            Moved = rebar_app_info:ebin_dir(rebar_app_info:out_dir(App, Folder), Copy),
            rebar_compiler:compile_all([rebar_compiler_erl], rebar_app_info:opts(Moved, on_target(Opts))),
            %% The resource file, and the modules that are not made from Erlang.
            [{ok, _} = file:copy(filename:join(Ebin, Name), filename:join(Copy, Name))
             || Name <- filelib:wildcard("*", Ebin) -- filelib:wildcard("*", Copy)],
            Copy
    end.

name(App) ->
    binary_to_atom(rebar_app_info:name(App)).

settings(Opts) ->
    Private = [base_dir, caller, global_rebar_dir, offline, profiles, rebar_packages_cdn, task, vsn_cache],
    lists:sort([{Key, Value} || {Key, Value} <- dict:to_list(Opts), is_atom(Key),
                                not lists:member(Key, Private), is_plain(Value)]).

%% Whether a term can be written down.
is_plain([Head | Tail]) -> is_plain(Head) andalso is_plain(Tail);
is_plain(Term) when is_tuple(Term) -> is_plain(tuple_to_list(Term));
is_plain(Term) when is_map(Term) -> is_plain(maps:to_list(Term));
is_plain(Term) when is_function(Term) -> erlang:fun_info(Term, type) =:= {type, external};
is_plain(Term) -> not (is_pid(Term) orelse is_port(Term) orelse is_reference(Term)).

%% A path from the project's folder, if it lies in that.
path(Path) ->
    Parts = filename:split(filename:absname(rebar_utils:to_list(Path))),
    Root = filename:split(rebar_dir:get_cwd()),
    case lists:prefix(Root, Parts) of
        true when Parts =:= Root -> <<".">>;
        true -> bytes(filename:join(lists:nthtail(length(Root), Parts)));
        false -> bytes(filename:join(Parts))
    end.

bytes(Name) ->
    unicode:characters_to_binary(Name, unicode, file:native_name_encoding()).

is_below(Path, Folders) ->
    lists:any(fun(Folder) -> lists:prefix(Folder, Path) end, Folders).

%%% What the answer depends on

observe() ->
    Collector = spawn(fun() -> collect(#{}) end),
    Session = trace:session_create(?MODULE, Collector, []),
    {module, _} = code:ensure_loaded(rebar_utils),
    Files = [list_dir, list_dir_all, open, read_file, read_file_info, read_link_info],
    Functions = [{os, getenv, '_'}, {os, env, 0}, {erlang, open_port, 2}, {rebar_utils, sh, 2}
                 | [{file, Name, '_'} || Name <- Files]],
    [trace:function(Session, Function, [{'_', [], [{message, {caller}}]}], [local]) || Function <- Functions],
    trace:process(Session, self(), true, [call, set_on_spawn]),
    {Session, Collector}.

collect(Seen) ->
    receive
        {trace, _, call, Call, Caller} -> collect(maps:merge(Seen, maps:from_keys(meaning(Call, Caller), [])));
        {done, Asker} -> Asker ! {self(), maps:keys(Seen)}
    end.

meaning({os, getenv, [Name | _]}, _) ->
    [{variable, Name} || io_lib:printable_list(Name)];
meaning({os, _, []}, _) ->
    [environment];
meaning({erlang, open_port, _}, {rebar_utils, _, _}) ->
    [];
meaning({erlang, open_port, _}, _) ->
    [command];
meaning({rebar_utils, sh, [Command, Options]}, _) ->
    %% rebar3 has git fetch and tell versions, and the shell move files. A hook's output is shown.
    case {lists:member(use_stdout, Options), string:lexemes(Command, " ")} of
        {false, ["git" | _]} -> [git];
        {false, [Program | _]} when Program =:= "cp"; Program =:= "mv"; Program =:= "rm" -> [];
        _ -> [command]
    end;
meaning({file, Function, [Name | _]}, _) when is_list(Name); is_binary(Name) ->
    Kind = case Function of list_dir -> listing; list_dir_all -> listing; _ -> file end,
    [{Kind, Name}];
meaning(_, _) ->
    [].

inputs(State) ->
    {Session, Collector} = question(observer),
    Delivered = trace:delivered(Session, all),
    receive {trace_delivered, all, Delivered} -> trace:session_destroy(Session) end,
    Collector ! {done, self()},
    Seen = receive {Collector, Collected} -> Collected end,

    Own = rebar_state:project_apps(State),
    Checkouts = [rebar_app_info:dir(App) || App <- checkouts(State)],
    Tests = [filename:join(rebar_app_info:dir(App), Folder)
             || App <- Own, Folder <- rebar_dir:extra_src_dirs(rebar_app_info:opts(App), [])],
    Build = rebar_state:get(State, base_dir),
    Others = [Build, code:root_dir(), question(folder), rebar_dir:global_cache_dir(rebar_state:opts(State))],
    Unwatched = [filename:absname(Folder) ++ "/" || Folder <- Others ++ Checkouts ++ Tests],
    Files = [{Kind, path(Path)}
             || {Kind, Name} <- Seen, Kind =/= variable, Path <- absolute(Name),
                not is_below(Path ++ "/", Unwatched), not lists:member(".git", filename:split(Path)),
                not lists:member(filename:extension(Path), [".erl", ".hrl", ".xrl", ".yrl"])],
    Results = [{presence, path(filename:join(rebar_app_info:ebin_dir(App), [name(App), ".app"]))}
               || App <- Own ++ rebar_state:all_deps(State)],
    RanCommand = lists:member(command, Seen),
    %% A plugin may generate modules, and a command may read anything.
    HasPlugin = lists:any(fun(Opts) -> rebar_opts:get(Opts, provider_hooks, []) =/= [] end, all_options(State))
        orelse rebar_state:compilers(State) -- [rebar_compiler_mib | ?REPLACED] =/= [],
    lists:usort(
        Files ++ Results
        ++ [{tree, path(Folder)} || Folder <- Checkouts]
        ++ [{variable, Name} || {variable, Name} <- Seen]
        ++ [git || RanCommand orelse lists:member(git, Seen)]
        ++ [environment || RanCommand orelse lists:member(environment, Seen)]
        ++ [{all_but_modules, [path(Build)]} || RanCommand orelse HasPlugin]
        %% Such a hook may set up what the tests use, each time.
        ++ [anything || question(tests), Step <- question(steps), has_hook(State, pre, Step)]).

absolute(Name) ->
    case unicode:characters_to_list(filename:flatten(Name), file:native_name_encoding()) of
        Text when is_list(Text) -> [filename:absname(Text)];
        _ -> []
    end.
