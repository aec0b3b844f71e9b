//! Stable ids for the functions of the API list.

use std::fmt;

use crate::Release;

/// A sub-table of the HSA API table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Table {
    /// The functions of the HSA specification.
    Core,
    /// AMD's extensions.
    Amd,
    /// The HSAIL finalizer extension.
    Finalizer,
    /// The image extension.
    Image,
    /// Hooks through which the runtime tells tools of scratch memory. It holds no [`Operation`].
    Tools,
    /// AMD's program counter sampling extension.
    PcSampling,
}

impl Table {
    /// Every sub-table, in the order of the root table's pointers.
    pub const ALL: &[Self] =
        &[Self::Core, Self::Amd, Self::Finalizer, Self::Image, Self::Tools, Self::PcSampling];

    /// The first release that has this table.
    pub const fn since(self) -> Release {
        match self {
            Self::Tools => Release::V6_1,
            Self::PcSampling => Release::V6_2,
            _ => Release::V5_2,
        }
    }

    /// The table's operations in the newest release, in slot order.
    pub fn operations(self) -> impl Iterator<Item = Operation> {
        Operation::ALL.iter().copied().filter(move |operation| operation.table() == self)
    }
}

macro_rules! is_exported {
    (exported) => {
        true
    };
    (table_only) => {
        false
    };
}

macro_rules! operations {
    ($($id:literal $table:ident $since:ident $linkage:ident
        fn $name:ident($($arg:ident: $ty:ty),*) -> $ret:ty;)*) => {
        /// A function of the HSA API. Its id is the same in every ROCm release and every version of hsalab.
        ///
        /// ```
        /// use hsalab_abi::{Operation, Table};
        ///
        /// let operation = Operation::from_name("hsa_amd_memory_fill").unwrap();
        /// assert_eq!(operation.table(), Table::Amd);
        /// assert_eq!(operation.parameters(), ["ptr", "value", "count"]);
        /// assert_eq!(Operation::from_id(operation.id()), Some(operation));
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        #[non_exhaustive]
        #[allow(non_camel_case_types, reason = "variants are spelt as the C functions are")]
        pub enum Operation {
            $(#[doc = concat!("`", stringify!($name), "`.")] $name = $id,)*
        }

        impl Operation {
            /// Every operation, table by table in slot order.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The operation with this id.
            pub const fn from_id(id: u16) -> Option<Self> {
                match id {
                    $($id => Some(Self::$name),)*
                    _ => None,
                }
            }

            /// The C function's name.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                }
            }

            /// The sub-table that holds the function.
            #[inline]
            pub const fn table(self) -> Table {
                match self {
                    $(Self::$name => Table::$table,)*
                }
            }

            /// The first release that has the function.
            pub const fn since(self) -> Release {
                match self {
                    $(Self::$name => Release::$since,)*
                }
            }

            /// Whether the library exports the function. The others are reached through the table alone.
            pub const fn is_exported(self) -> bool {
                match self {
                    $(Self::$name => is_exported!($linkage),)*
                }
            }

            /// The names of the function's parameters.
            pub const fn parameters(self) -> &'static [&'static str] {
                match self {
                    $(Self::$name => &[$(stringify!($arg)),*],)*
                }
            }

            /// The function's return type as the list spells it: `hsa_status_t`, `u64`, `()` and so on.
            pub const fn return_type(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($ret),)*
                }
            }
        }
    };
}

crate::for_each_function!(operations);

impl Operation {
    /// How many operations there are. Ids are dense, so an array of this length can be indexed by id.
    pub const COUNT: usize = Self::ALL.len();

    /// The stable id.
    pub const fn id(self) -> u16 {
        self as u16
    }

    /// The id, as an index into an array of [`COUNT`](Self::COUNT) elements.
    pub const fn index(self) -> usize {
        self as usize
    }

    /// Whether the function runs a callback of its caller's before it returns.
    #[doc(hidden)]
    #[inline(always)]
    pub const fn calls_back(self) -> bool {
        use Operation::*;
        matches!(
            self,
            hsa_iterate_agents
                | hsa_agent_iterate_caches
                | hsa_agent_iterate_isas
                | hsa_agent_iterate_regions
                | hsa_isa_iterate_wavefronts
                | hsa_code_object_serialize
                | hsa_code_object_iterate_symbols
                | hsa_executable_iterate_symbols
                | hsa_executable_iterate_agent_symbols
                | hsa_executable_iterate_program_symbols
                | hsa_memory_free
                | hsa_amd_agent_iterate_memory_pools
                | hsa_amd_memory_pool_free
                | hsa_amd_pointer_info
                | hsa_ext_program_iterate_modules
                | hsa_ven_amd_pcs_iterate_configuration
        )
    }

    /// Whether programs leave the function by `longjmp`: from its callback, or from a signal handler while it waits.
    #[doc(hidden)]
    #[inline(always)]
    pub const fn may_be_left(self) -> bool {
        use Operation::*;
        self.calls_back()
            || matches!(
                self,
                hsa_signal_wait_relaxed
                    | hsa_signal_wait_scacquire
                    | hsa_signal_group_wait_any_relaxed
                    | hsa_signal_group_wait_any_scacquire
                    | hsa_amd_signal_wait_any
                    | hsa_amd_signal_wait_all
            )
    }

    /// The operation of the C function with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|operation| operation.name() == name)
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
