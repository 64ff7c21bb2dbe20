//! What lowering needs for native records, map generators and type tests with computed operands.
//!
//! A native record is a [`Kind::Record`](crate::term::Kind::Record) whose first payload word is its
//! *definition*, the ordinary tuple `{Module, Name, IsExported, FieldNames}`. `FieldNames` is a
//! tuple of distinct atoms in the order of declaration, and a value for each follows the
//! definition. Equal definitions need not be the same object. Two records are equal when their
//! definitions and their values are.
//!
//! The natives of the module `erlcast` add no frame of their own to a trace. Below, `Fields` is a
//! tuple of distinct atoms and `Values` a tuple with a term for each.

family! {
    // `record_new(Definition, Values)` is the record with a value for every field, in order.
    Pure "erlcast": "record_new"/2;
    // `record_create(Definition, Declared, Fields, Values)` is the record in which `Fields` have
    // `Values` and the other fields their defaults. `Declared` is a list with `Field` or
    // `{Field, Default}` for each field of the definition, in order. It raises the error
    // `{badfield, {{Module, Name}, Field}}` for the first of `Fields` that the definition lacks, and
    // otherwise `{novalue, {{Module, Name}, Field}}` for the first field that gets no value.
    Pure "erlcast": "record_create"/4;
    // `record_definition(Record)` is the definition of a term that is known to be a record.
    Pure "erlcast": "record_definition"/1;
    // `record_get(Record, Field)` is the value of a field, and
    // `record_update(Record, Fields, Values)` a copy with some replaced. `Record` is known to be a
    // record. Both raise the error `{badfield, {{Module, Name}, Field}}` for the first field that
    // it lacks.
    Pure "erlcast": "record_get"/2, "record_update"/3;

    // `map_chain(Source)` gives all that a map generator takes from `Source`, as
    // `{Key, Value, Rest}` where `Rest` is again such a tuple, or as `none` if there is nothing.
    // `Source` is a map, whose pairs come in the order of `maps:next/1`, or any iterator that
    // `maps:next/1` accepts: `none`, `[Path | Map]` with an integer or a list of keys as `Path`, or
    // `{Key, Value, Iterator}`. For any other term the result is `[]`.
    Pure "erlcast": "map_chain"/1;

    // `is_function(Term, Arity)` raises `badarg` unless `Arity` is an integer, of any size, that is
    // not negative. `is_integer(Term, Low, High)` raises `badarg` unless both bounds are integers.
    Pure "erlang": "is_function"/2, "is_integer"/3;
    // `is_record(Term, Name)` holds for a tuple that starts with `Name` and for a native record of
    // that name. `is_record(Term, Name, Size)` with a small integer holds for such a tuple of that
    // size, and `is_record(Term, Module, Name)` with an atom for that native record, exported or
    // not. They raise `badarg` if the second argument is no atom, or the third is neither.
    Pure "erlang": "is_record"/2, "is_record"/3;
}
