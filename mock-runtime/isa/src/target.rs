//! Target ids: a processor and the settings of its features.

use std::fmt;

use crate::Error;

const TRIPLE: &str = "amdgcn-amd-amdhsa--";

#[derive(Debug, PartialEq, Eq)]
struct Processor {
    name: &'static str,
    /// The low byte of the ELF header's flags.
    number: u8,
    features: Features,
    /// The generic processor whose code this one also runs.
    generic: Option<&'static str>,
}

/// The features that a processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Features {
    Neither,
    Xnack,
    Both,
}

macro_rules! processors {
    ($($generic:expr, $features:ident: $($name:literal $number:literal)*;)*) => {
        static PROCESSORS: &[Processor] = &[$($(
            Processor { name: $name, number: $number, features: Features::$features, generic: $generic },
        )*)*];
    };
}

processors! {
    None, Neither: "gfx700" 0x22 "gfx701" 0x23 "gfx702" 0x24 "gfx802" 0x29 "gfx803" 0x2a "gfx805" 0x3c;
    None, Xnack: "gfx801" 0x28 "gfx810" 0x2b;
    Some("gfx9-generic"), Xnack: "gfx900" 0x2c "gfx902" 0x2d "gfx904" 0x2e "gfx909" 0x31 "gfx90c" 0x32;
    Some("gfx9-generic"), Both: "gfx906" 0x2f;
    None, Both: "gfx908" 0x30 "gfx90a" 0x3f "gfx940" 0x40 "gfx941" 0x4b;
    Some("gfx9-4-generic"), Both: "gfx942" 0x4c "gfx950" 0x4f;
    Some("gfx10-1-generic"), Xnack: "gfx1010" 0x33 "gfx1011" 0x34 "gfx1012" 0x35 "gfx1013" 0x42;
    Some("gfx10-3-generic"), Neither: "gfx1030" 0x36 "gfx1031" 0x37 "gfx1032" 0x38 "gfx1033" 0x39
        "gfx1034" 0x3e "gfx1035" 0x3d "gfx1036" 0x45;
    Some("gfx11-generic"), Neither: "gfx1100" 0x41 "gfx1101" 0x46 "gfx1102" 0x47 "gfx1103" 0x44
        "gfx1150" 0x43 "gfx1151" 0x4a "gfx1152" 0x55 "gfx1153" 0x58;
    Some("gfx12-generic"), Neither: "gfx1200" 0x48 "gfx1201" 0x4e;
    None, Both: "gfx9-4-generic" 0x5f;
    None, Xnack: "gfx9-generic" 0x51 "gfx10-1-generic" 0x52;
    None, Neither: "gfx10-3-generic" 0x53 "gfx11-generic" 0x54 "gfx12-generic" 0x59;
}

/// A processor, with SRAM ECC and XNACK each on, off or left open. It displays as its ISA name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    processor: &'static Processor,
    sramecc: Option<bool>,
    xnack: Option<bool>,
}

impl Target {
    /// Every valid target, in a fixed order.
    pub fn all() -> impl Iterator<Item = Self> {
        let settings = |is_present: bool| &[None, Some(false), Some(true)][..if is_present { 3 } else { 1 }];
        let mut all = Vec::new();
        for processor in PROCESSORS.iter() {
            for &sramecc in settings(processor.features == Features::Both) {
                for &xnack in settings(processor.features != Features::Neither) {
                    all.push(Self { processor, sramecc, xnack });
                }
            }
        }
        all.into_iter()
    }

    /// The target with an ISA name such as `amdgcn-amd-amdhsa--gfx90a:xnack-`.
    pub fn from_name(name: &str) -> Option<Self> {
        let id = name.strip_prefix(TRIPLE)?;
        Self::all().find(|target| id.starts_with(target.processor()) && target.to_string() == name)
    }

    /// Version 3 has one bit per feature. Later ones have two: absent, open, off, on.
    pub(crate) fn from_elf_flags(flags: u32, version: u16) -> Result<Self, Error> {
        let number = flags.to_le_bytes()[0];
        let processor =
            PROCESSORS.iter().find(|p| p.number == number).ok_or(Error::UnknownProcessor(number))?;
        let setting = |feature: u32| match version {
            3 => Some(flags >> (8 + feature) & 1 == 1),
            _ => [None, None, Some(false), Some(true)][(flags >> (8 + 2 * feature) & 3) as usize],
        };
        Ok(Self {
            processor,
            xnack: setting(0).filter(|_| processor.features != Features::Neither),
            sramecc: setting(1).filter(|_| processor.features == Features::Both),
        })
    }

    /// The processor's name, such as `gfx90a`.
    pub fn processor(self) -> &'static str {
        self.processor.name
    }

    /// The processor's native number of lanes: 32 from gfx10, and 64 before.
    pub fn wavefront_size(self) -> u32 {
        if self.processor().starts_with("gfx1") { 32 } else { 64 }
    }

    /// Whether code for this target runs on `device`.
    pub fn runs_on(self, device: Self) -> bool {
        let agrees = |code: Option<bool>, device| code.is_none() || code == device;
        (self.processor == device.processor || Some(self.processor()) == device.processor.generic)
            && agrees(self.sramecc, device.sramecc)
            && agrees(self.xnack, device.xnack)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{TRIPLE}{}", self.processor())?;
        for (feature, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(is_on) = setting {
                write!(f, ":{feature}{}", if is_on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}
