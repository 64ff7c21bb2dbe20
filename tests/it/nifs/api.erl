%% Drives api.c. It has no `-nifs`, so the compiler can trust none of its functions.
-module(api).
-export([main/1, point/0]).
-record #point{x = 1, y = 2}.

-define(LATIN1, 1).
-define(UTF8, 2).
-define(READ, 1).
-define(WRITE, 2).
-define(STOP, 4).
-define(CANCEL, 8).
-define(ERROR, 32).

main(_) ->
    process_flag(trap_exit, false),
    show(applied, apply(erlang, list_to_atom(os:getenv("NIF_ABSENT", "load_nif")), ["./api", 7])),
    show(load, erlang:load_nif("./api", 7)),
    terms(),
    binaries(),
    system(),
    calls(),
    resources(),
    selects(),
    memory().

terms() ->
    Port = open_port({spawn_executable, "/bin/cat"}, [binary]),
    [show(types, types(T)) || T <- [a, <<>>, <<1:1>>, [], [a], fun abs/1, #{}, 1, 1 bsl 80, 0.5, self(), Port, make_ref(), {}]],
    [show(numbers, attempt(fun() -> numbers(N) end)) || N <- [-1, 1 bsl 31, 1 bsl 32, 1 bsl 63, -(1 bsl 63) - 1, 1.5, 1.0e200]],
    [show(read_text, read_text(T, Room, Encoding))
     || {T, Room} <- [{abc, 4}, {abc, 3}, {'é', 9}, {'λ', 9}, {"", 1}, {"abc", 4}, {"abc", 3}, {"abc", 0}, {"aé", 3}, {"aλ", 9},
                      {[$a | b], 9}, {[$a, b], 9}, {[16#D800], 9}, {7, 9}],
        Encoding <- [?LATIN1, ?UTF8]],
    [show(make_atoms, make_atoms(Name, Encoding))
     || Name <- [<<"ok">>, <<"unheard of ", 206, 187>>, <<255, 0>>, binary:copy(<<"a">>, 256)], Encoding <- [?LATIN1, ?UTF8]],
    [show(make_string, attempt(fun() -> make_string(Text, Encoding) end)) || Text <- [<<206, 187, 0>>, <<255>>], Encoding <- [?LATIN1, ?UTF8]],
    [show(maps, maps(Map, Key)) || {Map, Key} <- [{#{1 => a}, 1}, {#{1 => a}, 1.0}, {[], 1}]],
    show(from_arrays, [from_arrays(Keys) || Keys <- [{}, {2, 1}, {1, 1.0}, {1, 2, 1}]]),
    Large = #{N => N || N <- lists:seq(1, 100)},
    show(from_arrays, from_arrays(list_to_tuple(lists:seq(1, 100))) =:= Large),
    [show(walk, walk(Map, Start, ".>>><<<<>")) || Map <- [#{}, #{1 => a, 2 => b}], Start <- [1, 2]],
    Keys = fun(Start, Move) -> [Key || {Key, _, _, _} <- walk(Large, Start, [$. | lists:duplicate(99, Move)])] end,
    show(walk, [lists:sort(Keys(1, $>)) =:= lists:seq(1, 100), Keys(1, $>) =:= lists:reverse(Keys(2, $<)), walk(a, 1, "")]),
    [show(print, print(T))
     || T <- [{a, 'B c', [], "te\"xt\n", [1, 2 | 3], -1.5, 1 bsl 70}, #{1 => [a], 2 => {}}, [<<>>, <<"a\"b">>, <<1, 2>>, <<1, 2:3>>],
              fun lists:sum/1, ?MODULE:point()]],
    show(print, [print(T) =:= iolist_to_binary(io_lib:write(T)) || T <- [self(), Port, make_ref()]]),
    show(formats, formats({a, b, c})),
    show(hash, [hash(2, Large, 5) =:= erlang:phash2(Large), hash(1, {a}, 1) =:= hash(1, {a}, 1), hash(1, {a}, 1) =:= hash(1, {a}, 2)]),
    show(term_size, [term_size(T) || T <- [a, [1, 2], {1, 2.0}]]),
    register(cat, Port),
    show(command, [command(cat, ["a", <<"b">>]), next(fun({_, Data}) -> Data end), command(self(), "")]),
    port_close(Port),
    show(command, command(Port, "late")).

binaries() ->
    [show(resize, resize(["a", <<"b">>], Size)) || Size <- [0, 5, 70]],
    Term = {a, "text", #{1 => 2.0}, 1 bsl 70},
    show(encode, encode(Term) =:= term_to_binary(Term)),
    Unknown = <<131, 119, 9, "not there">>,
    [show(decode, decode(Bytes, Options))
     || {Bytes, Options} <- [{<<131, 97, 1, "rest">>, 0}, {<<131, 97>>, 0}, {Unknown, 16#20000000}, {Unknown, 0}, {<<131, 97, 1>>, 1}]],
    <<_:1, Unaligned:3/binary, _:7>> = <<0:1, "xyz", 0:7>>,
    Long = binary:copy(<<"L">>, 70),
    [show(enqueue, enqueue([<<"ab">>, <<>>, Unaligned, Long], 10, 1, Way)) || Way <- [0, 1, 2, 3]],
    garbage_collect(),
    show(dequeue, dequeue(290)),
    [show(enqueue, enqueue(List, Most, 0, 0)) || {List, Most} <- [{[Long, <<"c">>], 1}, {[], 1}, {[$a], 1}, {[<<1:1>>], 1}, {<<"a">>, 1}]],
    show(enqueue, enqueue_binary()),
    [show(dequeue, dequeue(Count)) || Count <- [999, 75, 4]].

system() ->
    show(convert, [convert(Time, From, To) || {Time, From, To} <- [{1500, 1, 0}, {-1500, 1, 0}, {2, 0, 3}, {1, 4, 0}]]),
    {Before, Unique} = {erlang:monotonic_time(millisecond), erlang:unique_integer([positive, monotonic])},
    [Time, Offset, {_, _, _}, {_, _, _}, Next, Reference] = times(),
    show(times, [Before =< Time, Time =< erlang:monotonic_time(millisecond), abs(Offset - erlang:time_offset(second)) < 99, Next > Unique, is_reference(Reference)]),
    os:putenv("NIF_SHORT", "value"),
    show(facts, facts()),
    show(threads, threads()).

calls() ->
    show(pending, attempt(fun pending/0)),
    [show(fail_later, try fail_later(Flags) catch error:Reason:Trace -> {Reason, hd(Trace)} end) || Flags <- [0, 1, 2]],
    show(hop, hop([0, 1, 2, 2, 0, 0, 1], [])),
    show(use_up, use_up()),
    show(nifs, length(module_info(nifs))).

resources() ->
    put(thing, thing()),
    show(dyncall, [dyncall(Module, Name, T) || {Module, Name, T} <- [{api, thing, get(thing)}, {api, other, get(thing)}, {other, thing, get(thing)}, {api, thing, 1}]]),
    Watched = spawn(timer, sleep, [infinity]),
    show(watch, watch(get(thing), Watched)),
    exit(Watched, kill),
    show(down, next()),
    %% The last ends where readable memory does.
    Pages = [page(get(thing), Start, Size) || {Start, Size} <- [{0, 0}, {0, 3}, {3996, 100}]],
    show(pages, [[byte_size(Page), lists:sum([Byte || <<Byte>> <= Page]), <<Page/binary, "!">> > Page] || Page <- Pages]),
    erase(thing),
    garbage_collect(),
    show(destroyed, next()).

selects() ->
    put(thing, thing()),
    Reference = make_ref(),
    Choose = fun(End, Flags) -> choose(get(thing), End, Flags, Reference) end,
    Ready = fun() -> next(fun({select, Thing, R, What}) -> {Thing =:= get(thing), R =:= Reference, What} end) end,
    show(invalid, Choose(-1, ?READ)),
    show(write, [Choose(1, ?WRITE), Ready()]),
    show(cancel, [Choose(0, ?READ), Choose(0, ?READ bor ?CANCEL), Choose(0, ?READ bor ?CANCEL)]),
    show(read, [Choose(0, ?READ), poke(get(thing)), Ready()]),
    show(still_ready, [Choose(0, ?READ), Ready(), choose_custom(get(thing), {custom, "message"}), next(), drain(get(thing))]),
    show(stop, [Choose(1, ?ERROR), Choose(0, ?READ), Choose(0, ?STOP), receive stopped -> stopped end, Ready()]),
    show(stop, [Choose(1, ?STOP), next()]),
    erase(thing),
    garbage_collect(),
    show(destroyed, next()).

%% Were none freed, they would take 500 MB.
memory() ->
    Peak = lists:foldl(fun(_, Most) -> max(Most, add_ballast()) end, 0, lists:seq(1, 5000)),
    garbage_collect(),
    show(ballast, [Peak < 5000, until_none(1000)]).

until_none(Tries) ->
    case count_ballast() of
        Alive when Alive =:= 0; Tries =:= 0 -> Alive;
        _ -> timer:sleep(10), until_none(Tries - 1)
    end.

next() -> next(fun(Message) -> Message end).
next(Show) -> receive Message -> Show(Message) after 10000 -> silent end.

point() -> #point{}.

attempt(Fun) -> try Fun() catch Class:Reason -> {Class, Reason} end.

show(Label, Term) -> io:format("~s: ~0tkp~n", [Label, Term]).

types(_) -> exit(stub).
numbers(_) -> exit(stub).
read_text(_, _, _) -> exit(stub).
make_atoms(_, _) -> exit(stub).
make_string(_, _) -> exit(stub).
maps(_, _) -> exit(stub).
from_arrays(_) -> exit(stub).
walk(_, _, _) -> exit(stub).
resize(_, _) -> exit(stub).
encode(_) -> exit(stub).
decode(_, _) -> exit(stub).
enqueue(_, _, _, _) -> exit(stub).
enqueue_binary() -> exit(stub).
dequeue(_) -> exit(stub).
print(_) -> exit(stub).
formats(_) -> exit(stub).
hash(_, _, _) -> exit(stub).
term_size(_) -> exit(stub).
convert(_, _, _) -> exit(stub).
times() -> exit(stub).
facts() -> exit(stub).
pending() -> exit(stub).
fail_later(_) -> exit(stub).
hop(_, _) -> exit(stub).
use_up() -> exit(stub).
threads() -> exit(stub).
command(_, _) -> exit(stub).
thing() -> exit(stub).
page(_, _, _) -> exit(stub).
poke(_) -> exit(stub).
drain(_) -> exit(stub).
choose(_, _, _, _) -> exit(stub).
choose_custom(_, _) -> exit(stub).
watch(_, _) -> exit(stub).
dyncall(_, _, _) -> exit(stub).
add_ballast() -> exit(stub).
count_ballast() -> exit(stub).
