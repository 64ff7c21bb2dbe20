%% Runs inside rebar3, for `erlcast_rebar3`: has relx assemble a release, with its overlays and hooks.
%% `release/assembly.rs` then takes from the result what an executable is to carry.
-module(erlcast_relx).
-export([choose/2, assemble/3]).

%% The release that is named, or else the project's usual one, and whether it has an overlay.
-spec choose([atom()], term()) -> {atom(), boolean()} | none.
choose(Named, State) ->
    Config = config(State),
    Releases = [{element(1, Id), Rest} || Entry <- Config, is_tuple(Entry),
                                          [release, Id | Rest] <- [tuple_to_list(Entry)]],
    Defaults = [if is_tuple(Id) -> element(1, Id); true -> Id end
                || Entry <- Config, is_tuple(Entry), [default_release, Id | _] <- [tuple_to_list(Entry)]],
    maybe
        [[Name] | _] ?= [Names || Names <- [Named, Defaults, proplists:get_keys(Releases)], Names =/= []],
        [_ | _] = Own ?= proplists:get_all_values(Name, Releases),
        Settings = lists:flatten([Config | Own]),
        {Name, [Step || {overlay, Steps} <- Settings, is_list(Steps), Step <- Steps] =/= []}
    else
        _ -> none
    end.

config(State) ->
    case {rebar_state:get(State, relx, []), file:consult("relx.config")} of
        {[], {ok, Terms}} -> Terms;
        {Terms, _} -> Terms
    end.

%% Gives the folder that has the release, under its name. The usual folder will not do, since a
%% release that has run leaves its data there, and its configuration with the secrets filled in.
-spec assemble(atom(), boolean(), term()) -> file:filename().
assemble(Name, HasHooks, State) ->
    Base = rebar_dir:base_dir(State),
    Output = filename:join(Base, "erlcast"),
    Configured = proplists:get_all_values(output_dir, config(State)),
    ok = rebar_file_utils:rm_rf(Output),
    ok = filelib:ensure_path(Output),
    case HasHooks orelse Configured =/= [] of
        false ->
            release(Name, [{output_dir, Output}, {include_erts, false}, {system_libs, false}], State);
        true ->
            %% A hook expects the whole release, in its usual place.
            Usual = filename:join(lists:last([filename:join(Base, "rel") | Configured]), Name),
            set_aside(Usual, fun() ->
                                     release(Name, [], State),
                                     ok = rebar_file_utils:mv(Usual, filename:join(Output, Name))
                             end)
    end,
    Output.

release(Name, Options, State) ->
    Arguments = {[{relname, atom_to_list(Name)} | Options], []},
    case rebar_core:do([release], rebar_state:command_parsed_args(State, Arguments)) of
        {ok, _} -> ok;
        Error -> throw(Error)
    end.

%% Does `Work` with nothing at `Folder`, and then puts back what was there.
set_aside(Folder, Work) ->
    Aside = Folder ++ ".aside",
    filelib:is_file(Aside) andalso
        rebar_api:abort("A build that was cut short has left `~ts`. Move it back to `~ts`, or delete it.",
                        [Aside, Folder]),
    WasThere = case file:rename(Folder, Aside) of ok -> true; {error, enoent} -> false end,
    try
        Work()
    after
        ok = rebar_file_utils:rm_rf(Folder),
        WasThere andalso (ok = file:rename(Aside, Folder))
    end.
