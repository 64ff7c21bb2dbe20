//! The kinds of mistake, each with its stable name and the option that governs it.

/// How serious a kind of mistake is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Error,
    /// A warning that no single option governs.
    Warning,
    /// A warning that `nowarn_` and this word turn off.
    On(&'static str),
    /// A warning that `warn_` and this word turn on.
    Off(&'static str),
}

macro_rules! codes {
    ($($code:ident = $name:literal, $kind:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Code {
            $($code,)*
        }

        /// The name and kind of each code, in the order of [`Code`].
        pub(super) const CODES: &[(&str, Kind)] = {
            use Kind::*;
            &[$(($name, $kind),)*]
        };
    };
}

codes! {
    // Module and attributes.
    MissingModule = "missing_module", Error;
    DuplicateModule = "duplicate_module", Error;
    ParameterizedModule = "parameterized_module", Error;
    BadModuleName = "bad_module_name", Error;
    LateAttribute = "late_attribute", Error;
    BadAttribute = "bad_attribute", Error;
    DuplicateDoc = "duplicate_doc", Error;
    DuplicateOnLoad = "duplicate_on_load", Error;
    NotExported = "not_exported", Error;
    StillExported = "still_exported", Error;
    UnknownDialyzerOption = "unknown_dialyzer_option", Error;
    ForbiddenOption = "forbidden_option", Error;
    ExportAll = "export_all", On("export_all");
    DuplicateExport = "duplicate_export", Warning;
    MissingLoadNif = "missing_load_nif", Warning;
    NifInline = "nif_inline", On("nif_inline");
    FutureKeyword = "future_keyword", Off("keywords");

    // Functions and calls.
    UndefinedFunction = "undefined_function", Error;
    DuplicateFunction = "duplicate_function", Error;
    DuplicateImport = "duplicate_import", Error;
    ImportedFun = "imported_fun", Error;
    FunctionTooLarge = "function_too_large", Error;
    TooManyArguments = "too_many_arguments", Error;
    IllegalExpression = "illegal_expression", Error;
    UnusedFunction = "unused_function", On("unused_function");
    UnusedImport = "unused_import", Off("unused_import");
    UnexportedFunction = "unexported_function", On("unexported_function");
    UndefinedRemoteFunction = "undefined_remote_function", Off("undefined_remote_function");
    BifClash = "bif_clash", On("bif_clash");
    InvalidCall = "invalid_call", Warning;
    DeprecatedFunction = "deprecated_function", On("deprecated_function");
    RemovedFunction = "removed_function", On("removed");
    UnsafeFunction = "unsafe_function", On("unsafe_function");
    PossiblyUnsafeFunction = "possibly_unsafe_function", Off("possibly_unsafe_function");
    BadFormat = "bad_format", On("format");
    MissingQlcHeader = "missing_qlc_header", Warning;

    // Variables.
    UnboundVariable = "unbound_variable", Error;
    UnsafeVariable = "unsafe_variable", Error;
    StacktraceVariable = "stacktrace_variable", Error;
    VariableInRecordDefault = "variable_in_record_default", Error;
    UnusedVariable = "unused_variable", On("unused_vars");
    ShadowedVariable = "shadowed_variable", On("shadow_vars");
    MatchedExportedVariable = "matched_exported_variable", Warning;
    ExportedVariable = "exported_variable", Off("export_vars");
    SubexpressionVariable = "subexpression_variable", On("export_var_subexpr");
    MatchedUnderscoreVariable = "matched_underscore_variable", On("underscore_match");

    // Patterns, guards and expressions.
    IllegalPattern = "illegal_pattern", Error;
    IllegalGuard = "illegal_guard", Error;
    WrongMapOperator = "wrong_map_operator", Error;
    IllegalZip = "illegal_zip", Error;
    MatchInComprehension = "match_in_comprehension", Error;
    ObsoleteGuard = "obsolete_guard", On("obsolete_guard");
    ObsoleteBooleanOperator = "obsolete_boolean_operator", Off("obsolete_bool_op");
    DeprecatedCatch = "deprecated_catch", On("deprecated_catch");
    FloatZeroMatch = "float_zero_match", On("match_float_zero");
    AliasedPatterns = "aliased_patterns", On("match_alias_pats");
    LiteralUpdate = "literal_update", On("update_literal");

    // Bit syntax.
    BadSegmentType = "bad_segment_type", Error;
    BadSegmentSize = "bad_segment_size", Error;
    UnsizedSegment = "unsized_segment", Error;
    ImpossibleSegmentSize = "impossible_segment_size", Warning;

    // Records.
    UndefinedRecord = "undefined_record", Error;
    DuplicateRecord = "duplicate_record", Error;
    UndefinedField = "undefined_field", Error;
    DuplicateField = "duplicate_field", Error;
    MissingField = "missing_field", Error;
    BadFieldName = "bad_field_name", Error;
    BadRecordDefault = "bad_record_default", Error;
    WrongRecordKind = "wrong_record_kind", Error;
    BadRecordInfo = "bad_record_info", Error;
    UnknownNativeField = "unknown_native_field", On("undefined_field");
    MissingNativeField = "missing_native_field", On("novalue");
    InvalidRecord = "invalid_record", Warning;
    UnusedRecord = "unused_record", On("unused_record");
    UntypedRecord = "untyped_record", Off("untyped_record");
    NativeRecordInHeader = "native_record_in_header", On("native_record_header");

    // Types, specs and behaviours.
    UndefinedType = "undefined_type", Error;
    DuplicateType = "duplicate_type", Error;
    BadType = "bad_type", Error;
    SingletonTypeVariable = "singleton_type_variable", Error;
    DuplicateSpec = "duplicate_spec", Error;
    BadSpec = "bad_spec", Error;
    BadCallback = "bad_callback", Error;
    UnusedType = "unused_type", On("unused_type");
    UnexportedOpaque = "unexported_opaque", Warning;
    RedefinedBuiltinType = "redefined_builtin_type", On("redefined_builtin_type");
    RenamedType = "renamed_type", Warning;
    DeprecatedType = "deprecated_type", On("deprecated_type");
    RemovedType = "removed_type", Warning;
    MissingSpec = "missing_spec", Warning;
    UndefinedBehaviour = "undefined_behaviour", On("undefined_behaviour");
    UndefinedCallbacks = "undefined_callbacks", On("undefined_behaviour_callbacks");
    MalformedCallbacks = "malformed_callbacks", On("ill_defined_behaviour_callbacks");
    MalformedOptionalCallbacks = "malformed_optional_callbacks", On("ill_defined_optional_callbacks");
    MissingCallback = "missing_callback", On("undefined_behaviour_func");
    ConflictingBehaviours = "conflicting_behaviours", On("conflicting_behaviours");
    DeprecatedCallback = "deprecated_callback", On("deprecated_callback");
    RemovedCallback = "removed_callback", Warning;
}
