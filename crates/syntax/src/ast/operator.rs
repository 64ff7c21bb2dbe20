//! Operators and their names.

macro_rules! operators {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`")] $variant,)*
        }

        impl $name {
            /// The operator as it is written.
            pub fn name(self) -> &'static str {
                match self {
                    $($name::$variant => $text,)*
                }
            }

            /// The operator that is written `name`.
            pub fn from_name(name: &str) -> Option<$name> {
                match name {
                    $($text => Some($name::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

operators! {
    /// A prefix operator.
    UnaryOp {
        Plus = "+",
        Minus = "-",
        Bnot = "bnot",
        Not = "not",
    }
}

operators! {
    /// An infix operator other than `=`.
    BinaryOp {
        Send = "!",
        OrElse = "orelse",
        AndAlso = "andalso",
        Eq = "==",
        NotEq = "/=",
        LessEq = "=<",
        Less = "<",
        GreaterEq = ">=",
        Greater = ">",
        ExactEq = "=:=",
        ExactNotEq = "=/=",
        Append = "++",
        Subtract = "--",
        Add = "+",
        Sub = "-",
        Bor = "bor",
        Bxor = "bxor",
        Bsl = "bsl",
        Bsr = "bsr",
        Or = "or",
        Xor = "xor",
        FloatDiv = "/",
        Mul = "*",
        Div = "div",
        Rem = "rem",
        Band = "band",
        And = "and",
    }
}
