//! `cargo xtask android`.

mod check;
mod linker;
mod pack;

use std::fs;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use self::linker::Linker;
use crate::cross::{Target, libraries, output, require};
use crate::run::{cargo, root, run, target_dir};

const LIBRARY: &str = "libsparsid_jni.so";
/// Every image codec comes through the first two, and the command line through the others.
const UNWANTED: [&str; 4] = ["sparsid-datasets", "image", "sparsid-cli", "clap"];

/// Build the JNI library for Android, check it, and pack it in target/android
///
/// It links with the NDK that ANDROID_NDK_HOME names, which is the way to ship. Without one it links
/// against stubs of Android's libraries.
#[derive(Args)]
pub struct Android {
    /// The processors to build for
    #[arg(long = "abi", value_delimiter = ',', default_value = "arm64-v8a,armeabi-v7a,x86_64")]
    abis: Vec<Abi>,
    /// Leave out face detection and embedding networks
    #[arg(long)]
    gabor_only: bool,
    /// Also run networks with other layers than YuNet, SFace and ArcFace have
    #[arg(long, alias = "vision", conflicts_with = "gabor_only")]
    any_network: bool,
    /// For CI: optimise only the first ABI, and type-check every library crate. Not for shipping
    #[arg(long)]
    quick: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Abi {
    Arm64V8a,
    ArmeabiV7a,
    #[value(name = "x86_64")]
    X86_64,
}

/// What one processor is called.
struct Names {
    /// In an AAR.
    folder: &'static str,
    rust: &'static str,
    /// By the NDK's compiler, and by its folder of libraries.
    clang: &'static str,
    sysroot: &'static str,
    /// In an ELF header.
    machine: u16,
}

impl Abi {
    fn names(self) -> Names {
        let alike = |folder, name, machine| Names {
            folder,
            rust: name,
            clang: name,
            sysroot: name,
            machine,
        };
        match self {
            Self::Arm64V8a => alike("arm64-v8a", "aarch64-linux-android", elf::abi::EM_AARCH64),
            Self::X86_64 => alike("x86_64", "x86_64-linux-android", elf::abi::EM_X86_64),
            Self::ArmeabiV7a => Names {
                clang: "armv7a-linux-androideabi",
                sysroot: "arm-linux-androideabi",
                ..alike("armeabi-v7a", "armv7-linux-androideabi", elf::abi::EM_ARM)
            },
        }
    }
}

impl Android {
    pub fn run(self) -> Result<()> {
        require("javac", "default-jdk-headless")?;
        require("jar", "default-jdk-headless")?;
        let tools = |abi: &Abi| {
            Ok((abi.names(), Target::require(abi.names().rust)?, Linker::find(&abi.names())?))
        };
        let tools: Vec<_> = self.abis.iter().map(tools).collect::<Result<_>>()?;
        // A build that fails must not leave an older one to be shipped in its place.
        let out = target_dir().join("android");
        _ = fs::remove_dir_all(&out);

        let mut built = Vec::new();
        for (abi, target, linker) in &tools {
            let optimises = built.is_empty() || !self.quick;
            let profile = if optimises { "phone" } else { "unoptimised" };
            let mut jni = linker.cargo(target, "rustc", profile);
            jni.args(self.selection());
            // With the rlib beside it, cargo would not optimise across crates.
            jni.args(["--lib", "--crate-type", "cdylib", "--"]);
            run(jni.args(linker.arguments()))?;
            let library = fs::read(target_dir().join(abi.rust).join(profile).join(LIBRARY))?;
            println!("{}: {}", abi.folder, check::check(&library, abi.machine, &linker.system)?);
            if optimises {
                self.check_weight(abi, library.len())?;
            }
            built.push((abi.folder, library));
        }
        let (_, target, linker) = &tools[0];
        if self.quick {
            let mut everything = linker.cargo(target, "check", "unoptimised");
            run(everything.args(libraries()).args(["--features", "sparsid/vision"]))?;
        }
        pack::pack(&built, linker.api, &out)?;
        println!("Wrote {}, for API {} and later.", out.display(), linker.api);
        if !linker.is_ndk {
            println!("It was linked against stubs. To ship, set ANDROID_NDK_HOME and build again.");
        }
        Ok(())
    }

    fn check_weight(&self, abi: &Names, size: usize) -> Result<()> {
        let mut tree = cargo();
        tree.current_dir(root()).arg("tree");
        tree.args(["--target", abi.rust, "--edges=normal", "--prefix=none"]);
        let tree = output(tree.args(self.selection()))?;
        for name in tree.lines().filter_map(|line| line.split(' ').next()) {
            ensure!(!UNWANTED.contains(&name), "{LIBRARY} depends on `{name}`");
        }
        let megabytes = size as f64 / 1e6;
        // On x86-64 each kernel comes in several instruction sets, with or without the networks.
        let is_small = self.gabor_only && abi.machine != elf::abi::EM_X86_64;
        let limit = if is_small { 4.0 } else { 8.0 };
        let fits = self.any_network || megabytes <= limit;
        ensure!(fits, "{LIBRARY} has {megabytes:.2} MB, and the limit is {limit}");
        println!("  size       {megabytes:.2} MB, with no image codec and no command line");
        Ok(())
    }

    /// The arguments that select the JNI crate.
    fn selection(&self) -> [&'static str; 4] {
        let features = match (self.gabor_only, self.any_network) {
            (true, _) => "",
            (_, true) => "sparsid-jni/any-network",
            _ => "sparsid-jni/vision",
        };
        ["--package", "sparsid-jni", "--features", features]
    }
}
