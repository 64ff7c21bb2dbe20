Definitions.

DIGITS = [0-9]+

Rules.

{DIGITS}(\.{DIGITS})? : {token, {number, TokenLine, fraction(TokenChars)}}.
[a-z][a-z0-9_]*       : {token, {name, TokenLine, TokenChars}}.
[-+*/^()=]            : {token, {list_to_atom(TokenChars), TokenLine}}.
[\s\t\r\n]+           : skip_token.

Erlang code.

fraction(Text) ->
    {Whole, Rest} = lists:splitwith(fun(Char) -> Char =/= $. end, Text),
    Decimals = Rest -- ".",
    {list_to_integer(Whole ++ Decimals), list_to_integer([$1 | [$0 || _ <- Decimals]])}.
