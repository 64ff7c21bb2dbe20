//! Arithmetic, and conversions between numbers, atoms and text.

family! {
    Pure "erlang": "+"/2, "-"/2, "*"/2, "/"/2, "div"/2, "rem"/2, "+"/1, "-"/1,
        "band"/2, "bor"/2, "bxor"/2, "bsl"/2, "bsr"/2, "bnot"/1,
        "abs"/1, "float"/1, "trunc"/1, "round"/1, "floor"/1, "ceil"/1;
}
