//! Native records: a definition `{Module, Name, IsExported, FieldNames}`, then the values.

use super::{Kind, Term};

/// The parts of a native record.
#[derive(Clone, Copy)]
pub(crate) struct Record<'a> {
    pub(crate) definition: Term<'a>,
    pub(crate) module: Term<'a>,
    pub(crate) name: Term<'a>,
    pub(crate) is_exported: Term<'a>,
    pub(crate) fields: &'a [Term<'a>],
    pub(crate) values: &'a [Term<'a>],
}

impl<'a> Record<'a> {
    /// What `definition` says, with `values`.
    #[inline]
    pub(crate) fn new(definition: Term<'a>, values: &'a [Term<'a>]) -> Option<Record<'a>> {
        let [module, name, is_exported, fields] = definition.as_array()?;
        Some(Record { definition, module, name, is_exported, fields: fields.as_tuple()?, values })
    }

    #[inline]
    pub(crate) fn position(&self, field: Term<'_>) -> Option<usize> {
        self.fields.iter().position(|it| it.word() == field.word())
    }

    /// Whether `fields` can be those of a record: distinct atoms.
    pub(crate) fn are_fields(fields: &[Term<'_>]) -> bool {
        let mut words: Vec<_> = fields.iter().map(|it| it.word()).collect();
        words.sort_unstable();
        fields.iter().all(|it| it.as_atom().is_some()) && words.is_sorted_by(|a, b| a < b)
    }
}

impl<'a> Term<'a> {
    #[inline]
    pub(crate) fn as_record(self) -> Option<Record<'a>> {
        let (&definition, values) = self.as_object(Kind::Record)?.split_first()?;
        Record::new(definition, values)
    }
}
