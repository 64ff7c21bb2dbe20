%% Supervised workers are killed at random under load, for a number of seconds.
%%
%% Each client numbers its messages, and sends each through a worker to the ledger until a worker
%% has acknowledged it. The ledger sees every number, in order, with the payload that belongs to it.
%% The resident size is sampled throughout, and must not grow once it has settled.
-module(soak).
-behaviour(supervisor).
-behaviour(gen_server).
-export([main/1, start_worker/1, init/1, handle_call/3, handle_cast/2]).

-define(WORKERS, {w1, w2, w3, w4, w5, w6, w7, w8}).
-define(CLIENTS, 16).
-define(SAMPLES, 60).

main([Seconds]) ->
    logger:set_primary_config(level, none),
    {ok, _} = supervisor:start_link(?MODULE, supervisor),
    register(ledger, spawn_link(fun() -> ledger(#{}) end)),
    Clients = [spawn_link(fun() -> client(Id, 1) end) || Id <- lists:seq(1, ?CLIENTS)],
    Killer = spawn_link(fun() -> killer(0) end),
    Pause = list_to_integer(Seconds) * 1000 div ?SAMPLES,
    Sizes = [begin timer:sleep(Pause), resident_kilobytes() end || _ <- lists:seq(1, ?SAMPLES)],
    Kills = finish(Killer),
    Sent = lists:sum([finish(Client) || Client <- Clients]),
    Seen = finish(whereis(ledger)),
    Quarter = ?SAMPLES div 4,
    [Early, Late] = [median(lists:sublist(Sizes, N * Quarter + 1, Quarter)) || N <- [1, 3]],
    io:format("~b kills, ~b messages sent, ~b seen~n", [Kills, Sent, Seen]),
    io:format("resident: ~b kB in the second quarter, ~b kB in the last~n", [Early, Late]),
    halt(if Sent =:= Seen, Late =< Early * 5 div 4 -> 0; true -> 1 end).

finish(Pid) ->
    Pid ! {finish, self()},
    receive {finished, Count} -> Count end.

median(Sizes) ->
    lists:nth(length(Sizes) div 2 + 1, lists:sort(Sizes)).

resident_kilobytes() ->
    {ok, Status} = file:read_file("/proc/self/status"),
    [_, After] = binary:split(Status, ~"VmRSS:"),
    element(1, string:to_integer(string:trim(After))).

%% Large enough to be shared, not copied.
payload(Id, Number) ->
    binary:copy(<<Id:32, Number:32>>, 16 + Number rem 256).

client(Id, Number) ->
    receive
        {finish, From} -> From ! {finished, Number - 1}
    after 0 ->
        try gen_server:call(any_worker(), {Id, Number, payload(Id, Number)}, infinity) of
            ok -> client(Id, Number + 1)
        catch
            exit:{Reason, _} when Reason =:= killed; Reason =:= noproc -> client(Id, Number)
        end
    end.

any_worker() ->
    element(rand:uniform(tuple_size(?WORKERS)), ?WORKERS).

killer(Kills) ->
    receive
        {finish, From} -> From ! {finished, Kills}
    after rand:uniform(4) ->
        Victims = [exit(Pid, kill) || Pid <- [whereis(any_worker())], is_pid(Pid)],
        killer(Kills + length(Victims))
    end.

%% A number comes again if its worker was killed before it could answer, but none may be skipped.
ledger(Latest) ->
    receive
        {entry, Worker, {Id, Number, Payload}} ->
            Previous = maps:get(Id, Latest, 0),
            true = Number =< Previous + 1 andalso Payload =:= payload(Id, Number),
            Worker ! entered,
            ledger(Latest#{Id => max(Number, Previous)});
        {finish, From} ->
            From ! {finished, lists:sum(maps:values(Latest))}
    end.

start_worker(Name) ->
    gen_server:start_link({local, Name}, ?MODULE, worker, []).

init(supervisor) ->
    Workers = [#{id => Name, start => {?MODULE, start_worker, [Name]}}
               || Name <- tuple_to_list(?WORKERS)],
    {ok, {#{intensity => 10000, period => 1}, Workers}};
init(worker) ->
    {ok, ets:new(recent, [])}.

handle_call({Id, _, Payload} = Entry, _From, Recent) ->
    ets:insert(Recent, {Id, Payload}),
    ledger ! {entry, self(), Entry},
    receive entered -> {reply, ok, Recent} end.

handle_cast(_, Recent) ->
    {noreply, Recent}.
