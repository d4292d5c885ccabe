//! What can be told about an Android library without loading it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use elf::endian::AnyEndian;
use elf::{ElfBytes, abi};

use super::LIBRARY;

/// The largest page size of Android devices.
pub const PAGE: u64 = 16 * 1024;
const ANDROID_LIBRARIES: [&str; 4] = ["libc.so", "libdl.so", "liblog.so", "libm.so"];
const JNI_PREFIX: &str = "Java_org_sparsid_";

/// Checks a library against Android's, which lie in `system`, and describes it.
pub fn check(library: &[u8], machine: u16, system: &Path) -> Result<String> {
    let exports_of = |name: &str| {
        let path = system.join(name);
        let bytes = fs::read(&path).with_context(|| path.display().to_string())?;
        Ok(Library::parse(&bytes)?.exports)
    };
    Library::parse(library)?.check(machine, exports_of).context(LIBRARY)
}

#[derive(Default)]
struct Library {
    machine: u16,
    needed: Vec<String>,
    /// Of each segment that is loaded.
    alignments: Vec<u64>,
    /// Without the weak ones, which may be absent.
    imports: BTreeSet<String>,
    exports: BTreeSet<String>,
}

impl Library {
    fn parse(bytes: &[u8]) -> Result<Self> {
        let file = ElfBytes::<AnyEndian>::minimal_parse(bytes)?;
        let symbols = file.dynamic_symbol_table()?;
        let (symbols, strings) = symbols.context("not a shared library")?;
        let mut library = Self { machine: file.ehdr.e_machine, ..Self::default() };
        for entry in file.dynamic()?.into_iter().flatten() {
            if entry.d_tag == abi::DT_NEEDED {
                let name = strings.get(entry.d_val() as usize)?;
                library.needed.push(name.to_owned());
            }
        }
        for segment in file.segments().into_iter().flatten() {
            if segment.p_type == abi::PT_LOAD {
                library.alignments.push(segment.p_align);
            }
        }
        for symbol in symbols {
            let name = strings.get(symbol.st_name as usize)?.to_owned();
            match (symbol.is_undefined(), symbol.st_bind()) {
                (_, abi::STB_LOCAL) | (true, abi::STB_WEAK) => false,
                (true, _) => library.imports.insert(name),
                (false, _) => library.exports.insert(name),
            };
        }
        Ok(library)
    }

    fn check(
        &self,
        machine: u16,
        exports_of: impl Fn(&str) -> Result<BTreeSet<String>>,
    ) -> Result<String> {
        ensure!(self.machine == machine, "it is for another processor");
        let alignment = self.alignments.iter().min().copied().unwrap_or(0);
        ensure!(alignment >= PAGE, "it is aligned to only {alignment} bytes");
        let mut undefined = self.imports.clone();
        for name in &self.needed {
            let known = ANDROID_LIBRARIES.contains(&name.as_str());
            ensure!(known, "it needs {name}, which is not one of Android's");
            undefined = &undefined - &exports_of(name)?;
        }
        ensure!(undefined.is_empty(), "no library that it needs defines {undefined:?}");
        ensure!(!self.exports.is_empty(), "it exports nothing");
        for name in &self.exports {
            ensure!(name.starts_with(JNI_PREFIX), "it exports {name}");
        }
        let lines = [
            LIBRARY.to_owned(),
            format!("needs      {}", self.needed.join(", ")),
            format!("alignment  {} KB", alignment / 1024),
            format!("imports    {}, all from those", self.imports.len()),
            format!("exports    {}, all JNI methods", self.exports.len()),
        ];
        Ok(lines.join("\n  "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check_changed(change: impl FnOnce(&mut Library)) -> Result<String> {
        let mut library = Library {
            machine: abi::EM_AARCH64,
            needed: vec!["libc.so".into()],
            alignments: vec![PAGE; 3],
            imports: ["malloc".into()].into(),
            exports: ["Java_org_sparsid_Native_create".into()].into(),
        };
        change(&mut library);
        library.check(abi::EM_AARCH64, |_| Ok(["free".into(), "malloc".into()].into()))
    }

    #[test]
    fn each_fault_is_named() {
        check_changed(|_| ()).unwrap();
        let refused = |words: &str, change: fn(&mut Library)| {
            let message = check_changed(change).unwrap_err().to_string();
            assert!(message.contains(words), "{message}");
        };
        refused("processor", |it| it.machine = abi::EM_ARM);
        refused("4096", |it| it.alignments[1] = 4096);
        refused("libgcc_s", |it| it.needed.push("libgcc_s.so.1".into()));
        refused("malloc", |it| it.needed.clear());
        refused("statx", |it| _ = it.imports.insert("statx".into()));
        refused("nothing", |it| it.exports.clear());
        refused("helper", |it| _ = it.exports.insert("helper".into()));
    }

    #[test]
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    fn a_linux_program_is_read_and_refused() {
        let bytes = fs::read(std::env::current_exe().unwrap()).unwrap();
        let program = Library::parse(&bytes).unwrap();
        assert_eq!(program.machine == abi::EM_AARCH64, cfg!(target_arch = "aarch64"));
        assert!(program.needed.contains(&"libc.so.6".into()));
        assert!(program.imports.contains("malloc") && !program.exports.contains("malloc"));
        assert!(check(&bytes, program.machine, Path::new("")).is_err());
    }
}
