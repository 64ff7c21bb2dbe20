%% Starts applications as a release's boot script does, or carries out one of the other commands of
%% its start script. The runtime has read the arguments for `erl`, and decides by the same commands
%% whether the program ends when `main` returns.
-module(erlcast_run_service).
-export([main/1, names/0]).

-spec main([string()]) -> ok.
main(["--version" | _]) ->
    io:format("~ts ~ts~n", [?ERLCAST_NAME, ?ERLCAST_VERSION]);
main([Help | _]) when Help =:= "--help"; Help =:= "-h"; Help =:= "help" ->
    io:format(help(), [?ERLCAST_NAME, ?ERLCAST_VERSION, ?ERLCAST_NAME]),
    io:put_chars(further_help());
main([Command | Words]) when Command =:= "remote_console"; Command =:= "remote"; Command =:= "remsh";
                             Command =:= "rpc"; Command =:= "eval"; Command =:= "ping";
                             Command =:= "pid"; Command =:= "stop" ->
    remote(Command, Words, connect());
main(Words) ->
    local(Words).

-ifdef(ERLCAST_ELIXIR).

%% The runtime has given Mix's commands names that relx's do not have.
local(Words) ->
    _ = lists:prefix(["eval_here"], Words) orelse start_heart(),
    erlcast_run_config:provide(),
    lists:foreach(fun load/1, ?ERLCAST_APPLICATIONS),
    case Words of
        ["eval_here", Text | Arguments] -> erlcast_run_mix:eval(Text, Arguments);
        ["start_iex" | _] -> start_all(), erlcast_run_mix:console();
        _ -> start_all()
    end.

rpc(Text, Node) ->
    erlcast_run_mix:rpc(fun(Module, Function, Arguments) -> call(Node, Module, Function, Arguments) end,
                        Text).

open_shell(Node) -> erlcast_run_mix:remote(Node).

further_help() -> ["\n", erlcast_run_mix:help()].

-define(DEFAULT_TIMEOUT, infinity).

-else.

local(_) ->
    start_heart(),
    lists:foreach(fun load/1, ?ERLCAST_APPLICATIONS),
    start_all().

rpc(Module, Node) -> remote("rpc", [Module, "start"], Node).

open_shell(Node) -> ok = cold("shell", start_interactive, [{remote, atom_to_list(Node)}]).

further_help() -> "".

-define(DEFAULT_TIMEOUT, 60_000).

-endif.

%% The names in the configuration, which count as if the code had them.
-spec names() -> [atom() | function()].
names() ->
    ?ERLCAST_NAMES.

help() ->
    """
    ~ts ~ts

    Usage: ~ts [foreground | console] [FLAG...]

    Commands:
      foreground                 Run until SIGTERM, and log to standard output (the default)
      console                    Run with an Erlang shell

    Commands for a running service that has -name or -sname:
      remote_console             Open a shell in it
      rpc MODULE [NAME [ARGS]]   Call a function in it, with a list of arguments
      eval EXPRESSIONS           Evaluate expressions in it
      ping                       Print pong if it answers
      pid                        Print its process id
      stop                       Stop it, and wait until it has gone

    Flags, as for erl. ERL_AFLAGS, ERL_FLAGS and ERL_ZFLAGS may have further ones:
      -config FILE...            Read these after the configuration that is built in
      -APPLICATION KEY VALUE     Set one of an application's parameters
      -env NAME VALUE            Set an environment variable
      -args_file FILE            Read further flags from a file
      -pa DIR...                 Load further modules from these folders
      -name NAME, -sname NAME    Be a node of this name
      -setcookie COOKIE          Admit the nodes that have this cookie
      +S SCHEDULERS              Use this many threads
      +P PROCESSES               Allow this many processes

    Options:
      -h, --help                 Print this
      --version                  Print the name and the version

    """.

%%% Starting

-ifdef(ERLCAST_HEART).
%% OTP's module looks for its program on the PATH, where a release's script puts it too.
start_heart() ->
    Program = erlcast:unpacked(<<?ERLCAST_HEART>>),
    is_binary(Program) orelse fail("`heart` did not start: ~w", [Program]),
    Folder = filename:dirname(prim_file:internal_native2name(Program)),
    os:putenv("PATH", Folder ++ ":" ++ os:getenv("PATH", "/usr/bin:/bin")),
    case heart:start() of
        {ok, Pid} -> init ! {heart, Pid};
        ignore -> ok;
        {error, Reason} -> fail("`heart` did not start: ~w", [Reason])
    end.
-else.
start_heart() -> ok.
-endif.

load({_, none, _}) ->
    ok;
load({Name, _, Changes}) ->
    case application:load(specification(Name, Changes)) of
        ok -> loaded(Name);
        {error, {already_loaded, _}} -> ok;
        {error, {bad_environment_value, Text}} ->
            fail("`~ts` after `-~tw` is not an Erlang term", [Text, Name]);
        {error, Reason} -> fail("`~tw` did not load: ~0tp", [Name, Reason])
    end.

specification(Name, []) ->
    Name;
specification(Name, Changes) ->
    File = code:where_is_file(atom_to_list(Name) ++ ".app"),
    {ok, [{application, _, Properties}]} = cold("file", consult, [File]),
    {application, Name, lists:ukeysort(1, Changes ++ Properties)}.

%% sasl's `release_handler` would read of OTP's own release. Where it finds none, it asks `init`.
%% To have the name as an atom here would make every service carry that application.
loaded(Name) ->
    Folder = application:get_env(Name, releases_dir, os:getenv("RELDIR", ?ERLCAST_FOLDER)),
    _ = atom_to_list(Name) =:= "sasl" andalso application:set_env(Name, releases_dir, Folder),
    ok.

start_all() ->
    lists:foreach(fun start/1, ?ERLCAST_APPLICATIONS).

start({_, Type, _}) when Type =:= load; Type =:= none ->
    ok;
start({Name, Type, _}) ->
    case application:start_boot(Name, Type) of
        ok ->
            ok;
        {error, {already_started, _}} ->
            ok;
        {error, {not_started, Other}} ->
            %% A release goes on without it too.
            complain("warning: `~tw` is not started, since it needs `~tw`", [Name, Other]);
        {error, Reason} when Type =:= permanent ->
            fail("`~tw` did not start: ~0tp", [Name, Reason]);
        {error, _} ->
            ok
    end.

%%% Commands for a running service

remote("ping", [], _) ->
    io:format("pong~n");
remote("pid", [], Node) ->
    io:format("~ts~n", [call(Node, os, getpid, [])]);
remote("stop", [], Node) ->
    Pid = call(Node, os, getpid, []),
    IsHere = is_process(Pid),
    Monitor = monitor(process, {init, Node}),
    cold("erpc", cast, [Node, init, stop, []]),
    receive {'DOWN', Monitor, _, _, _} -> ok end,
    %% Its connections close a moment before its listening sockets and its files do.
    _ = IsHere andalso await_end(Pid, 100),
    ok;
remote("rpc", [Word], Node) ->
    rpc(Word, Node);
remote("rpc", [Module, Function], Node) ->
    remote("rpc", [Module, Function, "[]"], Node);
remote("rpc", [Module, Function | Words], Node) ->
    Arguments = parse(parse_term, Words),
    is_list(Arguments) orelse fail("the arguments must be one list, such as `[a, 1]`", []),
    io:format("~tp~n", [call(Node, list_to_atom(Module), list_to_atom(Function), Arguments)]);
remote("eval", [_ | _] = Words, Node) ->
    Expressions = parse(parse_exprs, Words),
    {value, Value, _} = call(Node, list_to_atom("erl_eval"), exprs, [Expressions, []]),
    io:format("~tp~n", [Value]);
remote("rem" ++ _, [], Node) ->
    open_shell(Node),
    receive after infinity -> ok end;
remote(Command, _, _) ->
    fail("`~ts` takes other arguments: see `--help`", [Command]).

%% Becomes a hidden node that does not listen, and that has its name from the service.
connect() ->
    erlang:function_exported(list_to_atom("erl_parse"), parse_exprs, 1) orelse
        fail("a service that is built with `--closed` cannot talk to another", []),
    {Domain, Name} = case {init:get_argument(service_sname), init:get_argument(service_name)} of
                         {{ok, [[Short | _] | _]}, _} -> {shortnames, Short};
                         {_, {ok, [[Long | _] | _]}} -> {longnames, Long};
                         _ -> fail("the service has no `-name` or `-sname`, in its `vm.args` or in "
                                   "ERL_FLAGS, so there is no node to talk to", [])
                     end,
    {Alive, Rest} = lists:splitwith(fun(Char) -> Char =/= $@ end, Name),
    Host = case {Rest, Domain} of
               {[], shortnames} -> [$@ | element(2, cold("inet", gethostname, []))];
               {[], longnames} -> [$@ | cold("net_adm", localhost, [])];
               _ -> Rest
           end,
    Node = list_to_atom(Alive ++ Host),
    Options = #{name_domain => Domain, dist_listen => false, hidden => true},
    case cold("net_kernel", start, [list_to_atom("undefined" ++ Host), Options]) of
        {ok, _} -> ok;
        {error, Reason} -> fail("cannot become a node: ~0tp", [Reason])
    end,
    Cookie = os:getenv("RELX_COOKIE", ""),
    _ = Cookie =/= "" andalso cold("auth", set_cookie, [Node, list_to_atom(Cookie)]),
    cold("net_kernel", connect_node, [Node]) =:= true orelse
        fail("`~ts` is not running, or has another cookie", [Node]),
    %% Each side drops a connection that is quiet for longer than it expects.
    Seconds = call(Node, list_to_atom("net_kernel"), get_net_ticktime, []),
    _ = is_integer(Seconds) andalso cold("net_kernel", set_net_ticktime, [Seconds]),
    Node.

call(Node, Module, Function, Arguments) ->
    Timeout = case os:getenv("RELX_RPC_TIMEOUT") of
                  false -> ?DEFAULT_TIMEOUT;
                  Seconds -> 1000 * list_to_integer(Seconds)
              end,
    try
        cold("erpc", call, [Node, Module, Function, Arguments, Timeout])
    catch
        error:{erpc, Reason} -> fail("no answer from `~ts`: ~w", [Node, Reason]);
        error:{exception, Reason, _} -> fail("the call raised error:~tp", [Reason]);
        exit:{exception, Reason} -> fail("the call raised exit:~tp", [Reason]);
        Class:Reason -> fail("the call raised ~w:~tp", [Class, Reason])
    end.

%% The final full stop may be left out.
parse(How, Words) ->
    Text = lists:append(lists:join(" ", Words)),
    maybe
        {ok, Tokens, End} ?= cold("erl_scan", string, [Text]),
        Dot = [{dot, End} || Tokens =:= [] orelse element(1, lists:last(Tokens)) =/= dot],
        {ok, Parsed} ?= cold("erl_parse", How, [Tokens ++ Dot]),
        Parsed
    else
        Error ->
            {_, Module, Description} = element(2, Error),
            fail("`~ts`: ~ts", [Text, Module:format_error(Description)])
    end.

await_end(Pid, Tries) ->
    Tries > 0 andalso is_process(Pid) andalso receive after 10 -> await_end(Pid, Tries - 1) end.

%% One that has ended has no executable, even while its parent has yet to wait for it.
is_process(Pid) ->
    element(1, cold("file", read_link, ["/proc/" ++ Pid ++ "/exe"])) =:= ok.

%%% Common to both

%% A call that the build does not see. To name these modules would make them native, and would
%% have the service carry OTP's compiler, for the sake of code that runs once.
cold(Module, Function, Arguments) ->
    apply(list_to_atom(Module), Function, Arguments).

complain(Format, Arguments) ->
    io:format(standard_error, Format ++ "~n", Arguments).

%% Stops in order, so that what has been logged is written.
-spec fail(io:format(), [term()]) -> no_return().
fail(Format, Arguments) ->
    complain("error: " ++ Format, Arguments),
    init:stop(1),
    receive after infinity -> ok end.
