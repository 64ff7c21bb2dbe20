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

/// How tightly a construct binds, from the loosest on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precedence {
    Catch,
    Match,
    OrElse,
    AndAlso,
    Compare,
    Append,
    Add,
    Multiply,
    Prefix,
    Call,
    Remote,
    /// Maps and records.
    Update,
    Primary,
}

impl Precedence {
    /// How tightly the left and the right operand of such an infix operator must bind.
    pub(crate) fn operands(self) -> (Precedence, Precedence) {
        use Precedence::*;
        match self {
            Match => (OrElse, Match),
            OrElse => (AndAlso, OrElse),
            AndAlso => (Compare, AndAlso),
            Compare => (Append, Append),
            Append => (Add, Append),
            Add => (Add, Multiply),
            Multiply => (Multiply, Prefix),
            _ => (Update, Update),
        }
    }
}

impl BinaryOp {
    pub(crate) fn precedence(self) -> Precedence {
        use BinaryOp::*;
        match self {
            Send => Precedence::Match,
            OrElse => Precedence::OrElse,
            AndAlso => Precedence::AndAlso,
            Eq | NotEq | LessEq | Less | GreaterEq | Greater | ExactEq | ExactNotEq => {
                Precedence::Compare
            }
            Append | Subtract => Precedence::Append,
            Add | Sub | Bor | Bxor | Bsl | Bsr | Or | Xor => Precedence::Add,
            FloatDiv | Mul | Div | Rem | Band | And => Precedence::Multiply,
        }
    }
}
