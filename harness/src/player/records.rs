//! A run's trace and ground truth, read into memory.

use std::path::Path;

use hsalab_formats::{Header, trace, truth};

use super::Outcome;
use crate::Error;

/// Defines the type that holds a whole file of one record model.
macro_rules! whole_file {
    ($(#[$doc:meta])* $name:ident, $model:ident) => {
        $(#[$doc])*
        ///
        /// It is all in memory. To stream a large one, open the files of [`Outcome::folder`].
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub struct $name {
            /// Which process wrote it.
            pub header: Header,
            /// Every record, in the order in which they were written.
            pub records: Vec<$model::Record>,
            /// The definitions that records refer to by id.
            pub catalogue: $model::Catalogue,
        }

        impl $name {
            fn read(path: &Path) -> Result<Self, Error> {
                let mut reader = $model::Reader::open(path)?;
                let records = reader.by_ref().collect::<Result<_, _>>()?;
                Ok(Self { header: reader.header().clone(), records, catalogue: reader.into_catalogue() })
            }
        }
    };
}

whole_file! {
    /// What the file tracer recorded in one process.
    Trace, trace
}

whole_file! {
    /// What the mock really did in one process.
    Truth, truth
}

/// Defines methods that each give the records of one kind.
macro_rules! kinds {
    ($model:ident: $($(#[$doc:meta])* $method:ident = $kind:ident;)*) => {$(
        $(#[$doc])*
        pub fn $method(&self) -> impl Iterator<Item = &$model::$kind> {
            self.records.iter().filter_map(|record| match record {
                $model::Record::$kind(found) => Some(found),
                _ => None,
            })
        }
    )*};
}

impl Trace {
    kinds! { trace:
        /// The API calls.
        calls = Call;
        /// The kernel dispatches that finished.
        dispatches = Dispatch;
        /// The copies that finished.
        copies = Copy;
        /// The barriers that finished.
        barriers = Barrier;
    }

    /// The kernel of each dispatch, in the order in which they started.
    pub fn kernel_names(&self) -> Vec<String> {
        let mut dispatches: Vec<_> = self.dispatches().collect();
        dispatches.sort_by_key(|dispatch| (dispatch.work.span.start, dispatch.packet.index));
        dispatches
            .iter()
            .map(|dispatch| self.catalogue.kernel_name(dispatch.kernel).to_text().into())
            .collect()
    }
}

impl Truth {
    kinds! { truth:
        /// The application's API calls.
        calls = Call;
        /// The packets that the application submitted.
        packets = PacketSubmitted;
        /// The copies that were submitted.
        copies = CopySubmitted;
        /// The faults that struck.
        faults = Fault;
        /// The mistakes that the mock reported.
        misuses = Misuse;
        /// The kernels that could not go on.
        kernel_errors = KernelError;
    }

    /// The kernel of each dispatch, in the order in which they were submitted.
    pub fn kernel_names(&self) -> Vec<String> {
        let dispatches = self.packets().filter(|packet| packet.kind == truth::PacketKind::Dispatch);
        dispatches.map(|packet| packet.kernel.to_text().into()).collect()
    }
}

impl Outcome {
    /// The trace of a run in which one process used HSA.
    pub fn trace(&self) -> Result<Trace, Error> {
        only("trace", self.traces()?)
    }

    /// The ground truth of a run in which one process used HSA.
    pub fn truth(&self) -> Result<Truth, Error> {
        only("ground truth", self.truths()?)
    }

    /// The trace of each process, by rank and then by age.
    pub fn traces(&self) -> Result<Vec<Trace>, Error> {
        self.folder()?
            .processes()
            .iter()
            .filter_map(|process| process.trace.as_deref())
            .map(Trace::read)
            .collect()
    }

    /// The ground truth of each process, by rank and then by age.
    pub fn truths(&self) -> Result<Vec<Truth>, Error> {
        self.folder()?
            .processes()
            .iter()
            .filter_map(|process| process.truth.as_deref())
            .map(Truth::read)
            .collect()
    }
}

fn only<T>(what: &'static str, files: Vec<T>) -> Result<T, Error> {
    let [file] =
        files.try_into().map_err(|files: Vec<_>| Error::NotOneProcess { what, count: files.len() })?;
    Ok(file)
}
