//! Each record names the very call that the ground truth says caused it.

use hsalab_formats::trace::Record;
use hsalab_formats::truth::CallRef;
use hsalab_formats::{CorrelationId, Error, Nanos};

use super::file::{self, CommonFields, TraceFile};
use super::identity::Identity;
use super::join::{Sorter, least};
use super::{Rule, Verdict};

#[derive(Default)]
pub(super) struct Causes {
    ids: Sorter<CallRef, CorrelationId>,
    effects: Sorter<CallRef, (Nanos, Record)>,
}

impl Causes {
    /// Notes that the trace has the true call under this id.
    pub(super) fn identify(&mut self, call: CallRef, id: CorrelationId) -> Result<(), Error> {
        self.ids.push(call, &id)
    }

    /// Notes that the true call caused what `record` stands for, at this time.
    pub(super) fn attribute(
        &mut self,
        record: &Record,
        call: Option<CallRef>,
        time: Nanos,
    ) -> Result<(), Error> {
        call.map_or(Ok(()), |call| self.effects.push(call, &(time, record.clone())))
    }

    pub(super) fn check(
        self,
        file: &TraceFile,
        identity: &mut Identity,
        verdict: &mut Verdict,
    ) -> Result<(), Error> {
        let (mut ids, mut effects) = (self.ids.sorted()?, self.effects.sorted()?);
        let mut slot = None;
        while let Some(call) = least([ids.key(), effects.key()]) {
            let recorded = ids.next_at(call)?;
            // A call that has no record still has one id, which all the work that it submits must share.
            let mut expected = recorded;
            while let Some(&mut (time, ref record)) = effects.read_at(call, &mut slot)? {
                if recorded.is_none() && file::activity(record).is_none() {
                    continue;
                }
                let named = CommonFields::of(record).and_then(|lineage| lineage.parent);
                expected = expected.or(named);
                match named {
                    Some(parent) if named == expected && recorded.is_none() => {
                        identity.add_orphan(parent, call, time, record.clone())?
                    }
                    Some(_) if named == expected => {}
                    // A callback has made a HIP call or pushed a range.
                    Some(parent) if named > expected && matches!(record, Record::Call(_)) => {
                        identity.expect_scope(parent, record)?
                    }
                    _ => verdict.note(Rule::WrongParent, || {
                        let named = named.map_or("no parent".into(), |id| format!("the parent {id}"));
                        let cause = expected.map_or("a call".into(), |id| format!("the call with id {id}"));
                        format!("{} names {named}, but {cause} caused it", file.describe(record))
                    }),
                }
            }
        }
        Ok(())
    }
}
