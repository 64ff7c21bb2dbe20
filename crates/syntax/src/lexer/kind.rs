//! The kinds of tokens.

macro_rules! token_kinds {
    (words { $($word:ident = $w:literal,)* } symbols { $($symbol:ident = $s:literal,)* }) => {
        /// What a token is.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum TokenKind {
            /// An atom, with or without quotes.
            Atom,
            /// A variable.
            Var,
            /// An integer.
            Integer,
            /// A float.
            Float,
            /// `$a`.
            Char,
            /// A string in any kind of quotes.
            String,
            /// The `~b` before a string.
            SigilPrefix,
            /// The letters after the string of a sigil, as a rule none.
            SigilSuffix,
            /// The `.` that ends a form.
            Dot,
            /// A character that the grammar has no use for, such as `@`.
            Stray,
            /// Text that is no token.
            Error,
            /// A comment, or the `#!` line of a script.
            Comment,
            /// Blanks and line ends.
            Whitespace,
            /// What the parser sees beyond the last token. The lexer never gives it.
            Eof,
            $(#[doc = concat!("`", $w, "`")] $word,)*
            $(#[doc = concat!("`", $s, "`")] $symbol,)*
        }

        impl TokenKind {
            /// The text of a reserved word or a symbol.
            pub fn text(self) -> Option<&'static str> {
                match self {
                    TokenKind::Dot => Some("."),
                    $(TokenKind::$word => Some($w),)*
                    $(TokenKind::$symbol => Some($s),)*
                    _ => None,
                }
            }

            /// Whether it is a reserved word.
            pub fn is_reserved_word(self) -> bool {
                matches!(self, $(TokenKind::$word)|*)
            }

            pub(super) fn reserved_word(text: &[u8]) -> Option<TokenKind> {
                match text {
                    $(text_of::$word => Some(TokenKind::$word),)*
                    _ => None,
                }
            }

            pub(super) fn symbol(text: &[u8]) -> Option<TokenKind> {
                match text {
                    $(text_of::$symbol => Some(TokenKind::$symbol),)*
                    _ => None,
                }
            }
        }

        /// Byte patterns compile to a decision tree, where string patterns are tried one by one.
        #[expect(non_upper_case_globals, reason = "they are named after the variants")]
        mod text_of {
            $(pub(super) const $word: &[u8] = $w.as_bytes();)*
            $(pub(super) const $symbol: &[u8] = $s.as_bytes();)*
        }
    };
}

token_kinds! {
    words {
        After = "after",
        And = "and",
        AndAlso = "andalso",
        Band = "band",
        Begin = "begin",
        Bnot = "bnot",
        Bor = "bor",
        Bsl = "bsl",
        Bsr = "bsr",
        Bxor = "bxor",
        Case = "case",
        Catch = "catch",
        Cond = "cond",
        Div = "div",
        Else = "else",
        End = "end",
        Fun = "fun",
        If = "if",
        Let = "let",
        Maybe = "maybe",
        Not = "not",
        Of = "of",
        Or = "or",
        OrElse = "orelse",
        Receive = "receive",
        Rem = "rem",
        Try = "try",
        When = "when",
        Xor = "xor",
    }
    symbols {
        LParen = "(",
        RParen = ")",
        LBrace = "{",
        RBrace = "}",
        LBracket = "[",
        RBracket = "]",
        LBits = "<<",
        RBits = ">>",
        Comma = ",",
        Semicolon = ";",
        Colon = ":",
        ColonColon = "::",
        ColonEq = ":=",
        Period = ".",
        DotDot = "..",
        Ellipsis = "...",
        Arrow = "->",
        FatArrow = "=>",
        Bar = "|",
        BarBar = "||",
        AmpAmp = "&&",
        LeftArrow = "<-",
        StrictLeftArrow = "<:-",
        LeftFatArrow = "<=",
        StrictLeftFatArrow = "<:=",
        Hash = "#",
        HashUnderscore = "#_",
        Question = "?",
        QuestionEq = "?=",
        Bang = "!",
        Eq = "=",
        EqEq = "==",
        NotEq = "/=",
        ExactEq = "=:=",
        ExactNotEq = "=/=",
        Less = "<",
        LessEq = "=<",
        Greater = ">",
        GreaterEq = ">=",
        Plus = "+",
        PlusPlus = "++",
        Minus = "-",
        MinusMinus = "--",
        Star = "*",
        Slash = "/",
    }
}
