%% OTP's `user` renders the sequences that `io_ansi:fwrite` asks for. Ours leaves that to the caller,
%% or every program would contain `io_ansi`.
-module(erlcast_ansi).
-erlcast_overrides(io_ansi).
-export([fwrite/4]).

-spec fwrite(io:device(), io_ansi:format(), [term()], list()) -> ok.
fwrite(Device, Format, Data, Options) ->
    case server(Device) =:= whereis(user) of
        true -> io:put_chars(Device, io_ansi:format(Format, Data, Options));
        false -> io_ansi:fwrite(Device, Format, Data, Options)
    end.

server(standard_io) -> group_leader();
server(user) -> whereis(user);
server(Device) -> Device.
