%% Where a run of tests starts, whatever its framework.
%%
%% The arguments are two files, each for a term in the external format. The first has the request, a
%% map of what the user has picked. The second gets `{Verdict, Results, Coverage}` at the very end,
%% so it is missing if a test has halted the program.
-module(erlcast_run_tests).
-export([main/1]).

%% For the runners.
-export([is_wanted/3, path/1, text/2, fail/2]).

-export_type([request/0, verdict/0, result/0]).

-type request() :: #{modules := [module()], suites := [string()], groups := [term()],
                     cases := [atom()], filters := [string()], verbose := boolean(),
                     sys_configs := [binary()], ct_configs := [binary()], logs := [binary()]}.

%% With `error`, the runner has told the user why.
-type verdict() :: ok | error | {error, binary()}.

%% A test is `cancelled` if something else kept it from passing or failing.
-type result() :: {Suite :: binary(), Name :: binary(), passed | failed | skipped | cancelled,
                   Microseconds :: integer(), Details :: binary()}.

-spec main([string()]) -> no_return().
main([RequestFile, ReportFile]) ->
    {ok, Bytes} = file:read_file(RequestFile),
    Request = #{sys_configs := SysConfigs} = binary_to_term(Bytes),
    Report = try
                 lists:foreach(fun start_if_carried/1, ?ERLCAST_STARTED),
                 configure([Entry || File <- ?ERLCAST_SYS_CONFIGS ++ SysConfigs,
                                     Entry <- sys_config(path(File))]),
                 prepare_nodes(),
                 start_cover(),
                 {Verdict, Results} = ?ERLCAST_RUNNER:run(Request),
                 {Verdict, Results, coverage()}
             catch
                 throw:{?MODULE, Why} -> {{error, Why}, [], []}
             end,
    ok = file:write_file(ReportFile, term_to_binary(Report)),
    halt(0).

%% Whether a test has a name that the user has asked for.
-spec is_wanted(module(), atom(), request()) -> boolean().
is_wanted(Module, Function, #{cases := Cases, filters := Filters}) ->
    Name = lists:concat([Module, ":", Function]),
    Matches = fun(Filter) -> string:find(Name, Filter) =/= nomatch end,
    (Cases =:= [] orelse lists:member(Function, Cases))
        andalso (Filters =:= [] orelse lists:any(Matches, Filters)).

%% Paths come as bytes, since their characters depend on the locale that the tests run in.
-spec path(binary()) -> string().
path(Bytes) ->
    unicode:characters_to_list(Bytes, file:native_name_encoding()).

-spec text(io:format(), [term()]) -> binary().
text(Format, Arguments) ->
    unicode:characters_to_binary(io_lib:format(Format, Arguments)).

-spec fail(io:format(), [term()]) -> no_return().
fail(Format, Arguments) ->
    throw({?MODULE, text(Format, Arguments)}).

%% A program carries the applications that its code names, and the others would only cost time. The
%% name is a string so that this module does not count as naming it.
start_if_carried(Name) ->
    Application = list_to_atom(Name),
    case erlang:module_loaded(Application) of
        true -> _ = application:ensure_all_started(Application);
        false -> ok
    end.

configure([]) ->
    ok;
configure(Entries) ->
    %% As under rebar3, an application that is configured is loaded, and so has its defaults too.
    _ = [application:load(Application) || {Application, _} <- Entries],
    _ = [application:set_env(Application, Key, Value, [{persistent, true}])
         || {Application, Settings} <- Entries, {Key, Value} <- Settings],
    _ = lists:keymember(kernel, 1, Entries) andalso logger:reconfigure(),
    ok.

%% The entries of a `sys.config`, with those of the files that it names in their places.
sys_config(File) ->
    case consult(File, filename:extension(File)) of
        {ok, []} -> [];
        {ok, [Entries]} when is_list(Entries) -> lists:flatmap(fun(E) -> entry(E, File) end, Entries);
        {ok, _} -> malformed(File);
        {error, Why} -> fail("cannot read `~ts`: ~ts", [File, file:format_error(Why)])
    end.

entry({Application, Settings} = Entry, File) when is_atom(Application), is_list(Settings) ->
    _ = [malformed(File) || Setting <- Settings, not is_tuple(Setting) orelse size(Setting) =/= 2],
    [Entry];
entry([_ | _] = Name, _) ->
    sys_config(filename:rootname(Name, ".config") ++ ".config");
entry(_, File) ->
    malformed(File).

malformed(File) ->
    fail("`~ts` does not hold `[{Application, [{Key, Value}]}].`", [File]).

consult(File, ".src") ->
    maybe
        {ok, Bytes} ?= file:read_file(File),
        Parts = re:split(Bytes, "\\$\\{(\\w+)(?::-([^}]*))?\\}", [unicode, group, {return, list}]),
        {ok, Tokens, _} ?= erl_scan:string(lists:flatmap(fun filled_in/1, Parts)),
        {ok, Term} ?= erl_parse:parse_term(Tokens),
        {ok, [Term]}
    else
        {error, Why, _} -> {error, Why};
        Error -> Error
    end;
consult(File, _) ->
    file:consult(File).

filled_in([Text]) -> Text;
filled_in([Text, Variable]) -> Text ++ os:getenv(Variable, "");
filled_in([Text, Variable, Default]) -> Text ++ os:getenv(Variable, Default).

-ifdef(ERLCAST_NODE).
prepare_nodes() ->
    erlcast_run_nodes:prepare().
-else.
prepare_nodes() ->
    ok.
-endif.

-ifdef(ERLCAST_COVERED).
start_cover() ->
    {ok, _} = cover:start(),
    _ = [fail("cannot measure coverage: ~0tp", [Why])
         || ?ERLCAST_COVERED =/= [], {error, Why} <- cover:compile_beam(?ERLCAST_COVERED)],
    ok.

%% `[{Module, Line, Count}]`. `rebar3 cover` and its plugins can read the file.
coverage() ->
    File = path(?ERLCAST_COVER_DATA),
    ok = filelib:ensure_dir(File),
    %% After a mock, `cover` remarks on each module that it has imported.
    {ok, Log} = file:open(filename:join(filename:dirname(File), "cover.log"), [write]),
    _ = [group_leader(Log, Server) || Server <- [whereis(cover_server)], is_pid(Server)],
    {result, Lines, Failures} = cover:analyse(?ERLCAST_COVERED, calls, line),
    _ = [io:format(standard_error, "warning: a test has replaced `~tw`, and its coverage is lost~n",
                   [Module]) || {not_cover_compiled, Module} <- Failures],
    _ = cover:export(File),
    [{Module, Line, Count} || {{Module, Line}, Count} <- Lines, Line > 0].
-else.
start_cover() ->
    ok.

coverage() ->
    [].
-endif.
