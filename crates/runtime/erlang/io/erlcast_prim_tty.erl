%% What `prim_tty` has in C. No terminfo database is read: a terminal that is not dumb has only the
%% capabilities by which `io_ansi` and `prim_tty` tell so, and then gets the standard ANSI sequences.
-module(erlcast_prim_tty).
-erlcast_overrides(prim_tty).
-export([load/0, isatty/1, setlocale/1, tty_create/1, tty_encoding/1, tty_init/2, tty_is_open/2,
         tty_select/2, tty_window_size/1, read_nif/3, write_nif/2]).
-export([setupterm/0, tigetflag/1, tigetnum/1, tigetstr/1, tputs/2]).
-export([isprint/1, wcwidth/1]).

%% The file descriptor that is written to.
-type tty() :: 1 | 2.

-spec load() -> ok.
load() -> ok.

-spec isatty(stdin | stdout | stderr | tty()) -> boolean().
isatty(Stream) ->
    case #{stdin => 0, stdout => 1, stderr => 2, 1 => 1, 2 => 2} of
        #{Stream := File} -> erlcast:stdio_terminal(File) =/= false;
        #{} -> error(badarg, [Stream])
    end.

-spec tty_create(stdout | stderr) -> {ok, tty()}.
tty_create(stdout) -> {ok, 1};
tty_create(stderr) -> {ok, 2}.

-spec setlocale(tty()) -> primitive.
setlocale(_) -> primitive.

-spec tty_encoding(tty()) -> utf8.
tty_encoding(_) -> utf8.

-spec tty_is_open(tty(), atom()) -> true.
tty_is_open(_, _) -> true.

-spec tty_init(tty(), #{input := raw | cooked | disabled, _ => _}) -> ok | {error, enotsup}.
tty_init(_, #{input := Input}) ->
    case erlcast:stdio_raw(Input =:= raw) of true -> ok; false -> {error, enotsup} end.

-spec tty_window_size(tty()) -> {ok, {integer(), integer()}} | {error, enotsup}.
tty_window_size(File) ->
    case erlcast:stdio_terminal(File) of false -> {error, enotsup}; Size -> {ok, Size} end.

%% Whether there is input shows only when it is asked for.
-spec tty_select(tty(), reference()) -> ok.
tty_select(File, Reference) ->
    self() ! {select, File, Reference, ready_input},
    ok.

-spec read_nif(tty(), reference(), pos_integer()) -> {ok, binary()} | {error, closed}.
read_nif(File, Reference, Size) ->
    erlcast_tty:read(Size, {select, File, Reference, ready_input}).

-spec write_nif(tty(), erlang:iovec()) -> ok | {error, atom()}.
write_nif(File, Bytes) ->
    erlcast:stdio_write(File, latin1, Bytes).

%%% Capabilities

-spec setupterm() -> ok | {error, dumb}.
setupterm() ->
    case is_dumb() of true -> {error, dumb}; false -> ok end.

%% `xn` only makes the editor careful at the right margin.
-spec tigetflag(string()) -> boolean().
tigetflag(Name) -> Name =:= "xn".

-spec tigetnum(string()) -> false.
tigetnum(_) -> false.

-spec tigetstr(string()) -> {ok, binary()} | false.
tigetstr(Name) ->
    Name =:= "sgr0" andalso not is_dumb() andalso {ok, <<"\e[0m">>}.

%% That one sequence has no parameters.
-spec tputs(binary(), [integer()]) -> {ok, binary()}.
tputs(Sequence, _) ->
    {ok, Sequence}.

is_dumb() -> lists:member(os:getenv("TERM", ""), ["", "dumb"]).

%%% Characters

-spec isprint(char()) -> boolean().
isprint(Char) -> Char >= $\s andalso Char < 127.

%% For either error, `prim_tty` asks Unicode whether the character is wide.
-spec wcwidth(char()) -> 1 | {error, not_printable | enotsup}.
wcwidth(Char) when Char >= $\s, Char < 127 ->
    1;
wcwidth(Char) ->
    case unicode_util:category(Char) of
        {mark, Kind} when Kind =/= spacing_combining -> {error, not_printable};
        {other, Kind} when Kind =:= control; Kind =:= format -> {error, not_printable};
        _ -> {error, enotsup}
    end.
