%% The tag-length-value layer of BER, which ASN.1 modules such as `public_key`'s are built on.
%%
%% A value is `{Tag, Bytes}` or `{Tag, [Value]}`, and a tag is its class times 65536 plus its number.
-module(erlcast_asn1).
-erlcast_overrides(asn1rt_nif).
-export([decode_ber_tlv_raw/1, encode_ber_tlv/1]).

-type value() :: {non_neg_integer(), binary() | [value()]}.

-spec decode_ber_tlv_raw(iodata()) -> {value(), binary()} | {error, {atom(), non_neg_integer()}}.
decode_ber_tlv_raw(Data) ->
    Bytes = iolist_to_binary(Data),
    try value(Bytes, byte_size(Bytes)) catch throw:Fault -> {error, Fault} end.

%% `End` is where `Bytes` end in the whole input, so that a fault can say where it is.
value(<<Class:2, Form:1, Low:5, Bytes/binary>>, End) when Bytes =/= <<>> ->
    {Number, AfterTag} = number(Low, Bytes, End),
    {Contents, Rest} = contents(Form, AfterTag, End),
    {{Class bsl 16 + Number, Contents}, Rest};
value(Bytes, End) ->
    fail(invalid_value, Bytes, End).

number(Low, Bytes, _) when Low < 31 -> {Low, Bytes};
number(_, <<0:1, Number:7, Rest/binary>>, _) -> {Number, Rest};
number(_, <<1:1, High:7, 0:1, Low:7, Rest/binary>>, _) -> {High bsl 7 + Low, Rest};
number(_, <<_, Rest/binary>>, End) -> fail(invalid_tag, Rest, End).

contents(1, <<128, Bytes/binary>>, End) ->
    until_end_mark(Bytes, End, []);
contents(Form, <<0:1, Size:7, Bytes:Size/binary, Rest/binary>>, End) ->
    {definite(Form, Bytes, End - byte_size(Rest)), Rest};
contents(Form, <<1:1, Count:7, Size:Count/unit:8, Bytes:Size/binary, Rest/binary>>, End)
        when Count > 0 ->
    {definite(Form, Bytes, End - byte_size(Rest)), Rest};
contents(_, <<128, Rest/binary>>, End) ->
    fail(invalid_length, Rest, End);
contents(_, Bytes, End) ->
    fail(invalid_value, Bytes, End).

definite(0, Bytes, _) ->
    Bytes;
definite(1, <<>>, _) ->
    [];
definite(1, Bytes, End) ->
    {Value, Rest} = value(Bytes, End),
    [Value | definite(1, Rest, End)].

until_end_mark(<<0, 0, Rest/binary>>, _, Values) ->
    {lists:reverse(Values), Rest};
until_end_mark(<<_, _, _/binary>> = Bytes, End, Values) ->
    {Value, Rest} = value(Bytes, End),
    until_end_mark(Rest, End, [Value | Values]);
until_end_mark(Bytes, End, _) ->
    fail(invalid_length, Bytes, End).

fail(Reason, Rest, End) ->
    throw({Reason, End - byte_size(Rest)}).

-spec encode_ber_tlv(value()) -> binary() | {error, -1}.
encode_ber_tlv(Value) ->
    try encode(Value) catch error:_ -> {error, -1} end.

encode({Tag, Bytes}) when is_binary(Bytes) -> encode(Tag, 0, Bytes);
encode({Tag, Values}) -> encode(Tag, 1, iolist_to_binary(lists:map(fun encode/1, Values))).

encode(Tag, Form, Bytes) when Tag >= 0 ->
    <<(Tag bsr 16):2, Form:1, (tag(Tag band 16#ffff))/bits, (count(byte_size(Bytes)))/binary,
      Bytes/binary>>.

tag(Number) when Number < 31 -> <<Number:5>>;
tag(Number) -> <<31:5, (digits(Number bsr 7))/binary, 0:1, Number:7>>.

digits(0) -> <<>>;
digits(Number) -> <<(digits(Number bsr 7))/binary, 1:1, Number:7>>.

count(Size) when Size < 128 ->
    <<Size>>;
count(Size) ->
    Digits = binary:encode_unsigned(Size),
    <<1:1, (byte_size(Digits)):7, Digits/binary>>.
