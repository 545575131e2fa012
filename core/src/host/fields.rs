//! An explanation as named values, for structured logs, spans and a language's own records.

use crate::explanation::Explanation;
use crate::machine::Transition;
use crate::options::{Dialect, Value};

fn text(text: Option<impl ToString>) -> Value {
    text.map_or(Value::None, |text| Value::Text(text.to_string()))
}

impl Explanation {
    /// Always the same names, with [`Value::None`] for what is not known. `text` is the sentence.
    #[doc(hidden)]
    pub fn fields(&self, dialect: Dialect) -> Vec<(String, Value)> {
        let count = |count: u64| Value::Int(count.try_into().unwrap_or(i64::MAX));
        let failure = self.last_failure.clone().unwrap_or_default();
        dialect.spell_all([
            ("text", text(Some(self))),
            ("rule", text(Some(self.rule))),
            ("failures", count(self.failures)),
            ("calls", count(self.calls)),
            ("lasted", Value::Duration(self.lasted)),
            ("failed_probes", count(self.failed_probes.into())),
            ("error_type", text(failure.error_type)),
            ("code", text(failure.code)),
            ("status", failure.status.map_or(Value::None, |status| count(status.into()))),
            ("processes", count(self.processes.into())),
            ("seen_by", text(self.seen_by.as_ref())),
        ])
    }
}

impl Transition {
    /// The fields of its log line and its span event. What is not known is left out.
    pub fn fields(&self, name: &str, dialect: Dialect) -> Vec<(String, Value)> {
        let mut fields = dialect.spell_all([
            ("breaker", text(Some(name))),
            ("from_state", text(Some(self.from))),
            ("to_state", text(Some(self.to))),
            ("reason", text(Some(self.reason))),
            ("shadow", Value::Bool(self.shadow)),
            ("retry_after", self.retry_after.map_or(Value::None, Value::Duration)),
        ]);
        fields.extend(self.explanation.iter().flat_map(|it| it.fields(dialect)));
        fields.retain(|(name, value)| *value != Value::None && name != "text");
        fields
    }
}
