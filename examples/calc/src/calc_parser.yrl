Nonterminals statement expression negation.
Terminals number name '+' '-' '*' '/' '^' '(' ')' '='.
Rootsymbol statement.

Left 100 '+' '-'.
Left 200 '*' '/'.
Unary 300 negation.
Right 400 '^'.

statement -> name '=' expression : {assign, element(3, '$1'), '$3'}.
statement -> expression : '$1'.

expression -> expression '+' expression : {'+', '$1', '$3'}.
expression -> expression '-' expression : {'-', '$1', '$3'}.
expression -> expression '*' expression : {'*', '$1', '$3'}.
expression -> expression '/' expression : {'/', '$1', '$3'}.
expression -> expression '^' expression : {'^', '$1', '$3'}.
expression -> '(' expression ')' : '$2'.
expression -> negation : '$1'.
expression -> number : {number, element(3, '$1')}.
expression -> name : {name, element(3, '$1')}.

negation -> '-' expression : {'-', {number, {0, 1}}, '$2'}.
