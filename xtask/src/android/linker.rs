//! The two ways to link for Android: the NDK, or Rust's own linker and stub libraries.

use std::env::{self, consts};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::check::PAGE;
use super::{LIBRARY, Names};
use crate::cross::{Target, rustc_path};
use crate::run::{run, target_dir};

const NDK_API: u32 = 23;
/// The NDK links an unwinder in. Without it the one in Android's C library serves, which came later.
const STUB_API: u32 = 30;

pub struct Linker {
    program: PathBuf,
    /// The folder of Android's libraries, as the linker sees them.
    pub system: PathBuf,
    /// The oldest Android that can load what it links.
    pub api: u32,
    pub is_ndk: bool,
}

impl Linker {
    pub fn find(abi: &Names) -> Result<Self> {
        match env::var_os("ANDROID_NDK_HOME").filter(|ndk| !ndk.is_empty()) {
            Some(ndk) => Self::of_ndk(&std::path::absolute(ndk)?, abi),
            None => Self::with_stubs(abi.rust),
        }
    }

    fn of_ndk(ndk: &Path, abi: &Names) -> Result<Self> {
        // The folder keeps this name on ARM Macs too.
        let (host, extension) = match consts::OS {
            "macos" => ("darwin-x86_64", ""),
            "windows" => ("windows-x86_64", ".cmd"),
            _ => ("linux-x86_64", ""),
        };
        let llvm = ndk.join("toolchains/llvm/prebuilt").join(host);
        let program = llvm.join(format!("bin/{}{NDK_API}-clang{extension}", abi.clang));
        ensure!(
            program.is_file(),
            "ANDROID_NDK_HOME names no NDK, as there is no {}. Install one with: \
             sdkmanager \"ndk;27.3.13750724\", and name its folder, SDK/ndk/27.3.13750724",
            program.display()
        );
        Ok(Self {
            program,
            system: llvm.join(format!("sysroot/usr/lib/{}/{NDK_API}", abi.sysroot)),
            api: NDK_API,
            is_ndk: true,
        })
    }

    fn with_stubs(target: &str) -> Result<Self> {
        let tools = rustc_path(&["--print", "target-libdir"])?.with_file_name("bin");
        let program = tools.join(format!("rust-lld{}", consts::EXE_SUFFIX));
        ensure!(
            program.is_file(),
            "there is no {}. Set ANDROID_NDK_HOME, or install a Rust that has it with: \
             rustup toolchain install stable --target {target}",
            program.display()
        );
        let system = target_dir().join(target).join("stubs");
        fs::create_dir_all(&system)?;
        fs::write(system.join("libunwind.a"), "!<arch>\n")?;
        for section in include_str!("symbols.txt").split("\n[").skip(1) {
            let (library, symbols) = section.split_once(']').context("a `[` with no `]`")?;
            write_stub(&program, target, &system, library, symbols)?;
        }
        Ok(Self { program, system, api: STUB_API, is_ndk: false })
    }

    /// Cargo's `subcommand`, with this linker.
    pub fn cargo(&self, target: &Target, subcommand: &str, profile: &str) -> Command {
        let mut cargo = target.cargo(subcommand, profile);
        cargo.env(target.setting("LINKER"), &self.program);
        if !self.is_ndk {
            // Every crate gets this, because `rten` makes a shared library of its own.
            let search = format!("-Lnative={}", self.system.display());
            cargo.env("CARGO_ENCODED_RUSTFLAGS", search);
        }
        cargo
    }

    /// What `rustc` needs to link the JNI library.
    pub fn arguments(&self) -> [String; 3] {
        let through_clang = if self.is_ndk { "-Wl," } else { "" };
        let flags = [
            format!("-zmax-page-size={PAGE}"),
            format!("-soname={LIBRARY}"),
            "--no-undefined".to_owned(),
        ];
        flags.map(|flag| format!("-Clink-arg={through_clang}{flag}"))
    }
}

/// Makes a shared library that defines `symbols`. An empty one would link too, but the result would
/// not name it as needed, and so would not load.
fn write_stub(lld: &Path, target: &str, folder: &Path, library: &str, symbols: &str) -> Result<()> {
    let define = |name| format!("#[unsafe(no_mangle)] extern \"C\" fn {name}() {{}}\n");
    let functions: String = symbols.split_whitespace().map(define).collect();
    fs::write(folder.join("stub.rs"), format!("#![no_std]\n{functions}"))?;
    run(Command::new("rustc")
        .args(["--crate-type=lib", "--emit=obj", "--cap-lints=allow"])
        .args(["--target", target, "--out-dir"])
        .args([folder, &folder.join("stub.rs")]))?;
    run(Command::new(lld)
        .current_dir(folder)
        .args(["-flavor", "gnu", "-shared", "stub.o"])
        .args(["-soname", library, "-o", library]))
}
