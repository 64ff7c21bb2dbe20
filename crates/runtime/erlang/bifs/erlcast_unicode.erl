%% The two conversions that OTP has in C. As there, UTF-16 and UTF-32 are left to
%% the Erlang code of the module.
-module(erlcast_unicode).
-erlcast_overrides(unicode).

-export([characters_to_binary/2, characters_to_list/2]).

-define(IS_NATIVE(Encoding), Encoding =:= unicode; Encoding =:= utf8; Encoding =:= latin1).
-define(BADARG(Arguments),
    erlang:error(badarg, Arguments, [{error_info, #{module => erl_stdlib_errors}}])
).

-spec characters_to_binary(unicode:chardata(), unicode:encoding()) ->
    binary() | {error | incomplete, binary(), unicode:chardata()}.
characters_to_binary(Data, Encoding) when ?IS_NATIVE(Encoding) ->
    case erlcast:characters_to_binary(Data, Encoding) of
        badarg -> ?BADARG([Data, Encoding]);
        Result -> Result
    end;
characters_to_binary(Data, Encoding) ->
    unicode:characters_to_binary_int(Data, Encoding).

-spec characters_to_list(unicode:chardata(), unicode:encoding()) ->
    string() | {error | incomplete, string(), unicode:chardata()}.
characters_to_list(Data, Encoding) when ?IS_NATIVE(Encoding) ->
    case erlcast:characters_to_list(Data, Encoding) of
        badarg -> ?BADARG([Data, Encoding]);
        Result -> Result
    end;
characters_to_list(Data, Encoding) ->
    unicode:characters_to_list_int(Data, Encoding).
