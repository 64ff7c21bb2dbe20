%% The value of a statement, as a fraction in lowest terms.
-module(calc_eval).
-export([statement/2]).

-type fraction() :: {integer(), pos_integer()}.
-type variables() :: #{string() => fraction()}.

-spec statement(string(), variables()) ->
          {value, fraction()} | {variables, variables()} | {error, unicode:chardata()}.
statement(Text, Variables) ->
    try
        case parse(Text) of
            {assign, Name, Tree} -> {variables, Variables#{Name => value(Tree, Variables)}};
            Tree -> {value, value(Tree, Variables)}
        end
    catch
        throw:Message -> {error, Message}
    end.

parse(Text) ->
    maybe
        {ok, Tokens, _} ?= calc_lexer:string(Text),
        {ok, Tree} ?= calc_parser:parse(Tokens),
        Tree
    else
        _ -> throw(["cannot read `", string:trim(Text), "`"])
    end.

value({number, {N, D}}, _) ->
    reduce(N, D);
value({name, Name}, Variables) ->
    case Variables of
        #{Name := Value} -> Value;
        _ -> throw(["`", Name, "` has no value"])
    end;
value({Operator, Left, Right}, Variables) ->
    operate(Operator, value(Left, Variables), value(Right, Variables)).

operate('+', {A, B}, {C, D}) -> reduce(A * D + C * B, B * D);
operate('-', {A, B}, {C, D}) -> reduce(A * D - C * B, B * D);
operate('*', {A, B}, {C, D}) -> reduce(A * C, B * D);
operate('/', {A, B}, {C, D}) -> reduce(A * D, B * C);
operate('^', {A, B}, {C, 1}) when C >= 0 -> {power(A, C), power(B, C)};
operate('^', {A, B}, {C, 1}) -> reduce(power(B, -C), power(A, -C));
operate('^', _, _) -> throw("an exponent must be whole").

power(_, 0) -> 1;
power(Base, 1) -> Base;
power(Base, Exponent) -> power(Base * Base, Exponent div 2) * power(Base, Exponent rem 2).

reduce(_, 0) -> throw("division by zero");
reduce(N, D) when D < 0 -> reduce(-N, -D);
reduce(N, D) -> {N div gcd(abs(N), D), D div gcd(abs(N), D)}.

gcd(A, 0) -> A;
gcd(A, B) -> gcd(B, A rem B).
